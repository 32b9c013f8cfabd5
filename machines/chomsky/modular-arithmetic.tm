# Works out an expression such as 1+2*3 modulo 5, with * before + and -.
#
# The expression is a sum of products. The product so far is in the state: it starts as 1, or after a minus as 4,
# which is -1. When a product ends it is added to the sum, which lies in one cell of the second tape.
name: chomsky/modular-arithmetic
start: begin
accept: done
set digit: 0..4
input: digit + - '*'

begin *,* -> *,0 S,S times(1)
for p in digit:
    product({p}) '*',* -> _,* R,S times({p})
    for d in digit:
        times({p})   {d},*     -> _,*             R,S product({p * d % 5})
        product({p}) +|-|_,{d} -> *,{(d + p) % 5} S,S sum

sum +,* -> _,* R,S times(1)
sum -,* -> _,* R,S times(4)
for d in digit:
    sum _,{d} -> {d},_ S,S done

test "1+2*3" -> "2"
test "1-2*3*4-4" -> "3"
test "4" -> "4"
