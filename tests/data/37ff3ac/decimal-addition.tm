# Adds two decimal numbers, written as in 478+64.
#
# It moves the first number to the second tape. Then it adds both from their ends, as on paper, with the carry in
# its state, and writes the sum over the second number.
name: decimal-addition
start: first
accept: done
set digit: 0..9

for d in digit:
    first {d},_ -> _,{d} R,R first
first  +,_     -> _,_ R,L second
second digit,* -> *,* R,S second
second _,*     -> *,* L,S add(0)

for k in 0|1, a in digit:
    add({k}) {a},_ -> {(a + k) % 10},_ L,L add({(a + k) // 10})
    add({k}) _,{a} -> {(a + k) % 10},_ L,L add({(a + k) // 10})
    for b in digit:
        add({k}) {a},{b} -> {(a + b + k) % 10},_ L,L add({(a + b + k) // 10})
add(0) _,_ -> _,_ S,S done
add(1) _,_ -> 1,_ S,S done

test "478+64" -> "542"
test "5+99995" -> "100000"
test "0+0" -> "0"
