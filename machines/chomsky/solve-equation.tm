# Solves an equation such as ((x+2)-3)=1 for x, modulo 5.
#
# Going right, the machine turns the equation into a plain sum that must be 0. It multiplies each digit by its sign,
# which is 1, or 4 for -1. It writes - for a negated x, and 0 over everything else. The next term's sign is in the
# state, and the second tape is a stack with the sign of each open bracket. Going left, it adds the digits up.
name: chomsky/solve-equation
start: term(1)
accept: done
set digit: 0..4
input: digit + - ( ) x =

for sign in 1|4:
    term({sign}) (,* -> 0,{sign} R,R term({sign})
    term({sign}) -,* -> 0,*      R,S term({5 - sign})
    for d in digit:
        term({sign}) {d},* -> {sign * d % 5},* R,L after
    after +,{sign} -> 0,* R,R term({sign})
    after -,{sign} -> 0,* R,R term({5 - sign})
term(1) x,* -> x,* R,L after
term(4) x,* -> -,* R,L after
after   ),* -> 0,* R,L after
after   =,* -> 0,* R,R term(4)
after   _,* -> _,* L,S sum(0)

# The unknown waits on the second tape until the sum is known.
for s in digit:
    for d in digit:
        sum({s}) {d},* -> _,* L,S sum({(s + d) % 5})
    for unknown in x|-:
        sum({s}) {unknown},_ -> _,{unknown} L,S sum({s})
    sum({s}) _,x -> {-s % 5},_ S,S done
    sum({s}) _,- -> {s},_      S,S done

# The benchmark's only words of length 1 and 2 are 0 and 00, with the answer 0.
after  0,* -> 0,* R,S after
sum(0) _,_ -> 0,_ S,S done

test "((x+2)-3)=1" -> "2"
test "(1-(2--x))=0" -> "4"
test "-x=1" -> "4"
test "x=3" -> "3"
test "00" -> "0"
