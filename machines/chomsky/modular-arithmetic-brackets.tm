# Works out an expression with brackets, such as ((-1)*(2--4)), modulo 5.
#
# The second tape is a stack of what waits for the value of the next term. A minus waits to negate it, a digit to be
# added to it, and a digit under a * to multiply it. So a-b is a plus the negated b, and a + needs no place at all.
# A term's value is in the state while it works its way down that stack, until an operator calls for another term.
name: chomsky/modular-arithmetic-brackets
start: term
accept: done
set digit: 0..4
input: digit + - '*' ( )

term +,* -> _,* R,S term
for c in (|-|'*':
    term {c},* -> _,{c} R,R term

for v in digit:
    term       {v},*     -> _,_   R,L value({v})
    value({v}) *,-       -> *,_   S,L value({-v % 5})
    value({v}) *,'*'     -> *,_   S,L times({v})
    value({v}) ),(       -> _,_   R,L value({v})
    value({v}) +|-|'*',( -> *,{v} S,R term              # A left operand takes the place of its bracket.
    value({v}) _,_       -> {v},_ S,S done
    for u in digit:
        value({v}) ),{u} -> _,_ R,L value({(u + v) % 5})
        times({v}) ),{u} -> _,_ R,L value({u * v % 5})

test "((-1)*(2--4))" -> "4"
test "(3-(4*-2))" -> "1"
test "(2)" -> "2"
test "-1" -> "4"
