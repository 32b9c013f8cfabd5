# Adds two binary numbers, each with its least bit first, as in 001+01101.
#
# The machine moves the first number to the second tape. It adds that to the other in place, as on paper, with the
# carry in its state. Last it takes the zeros off the end.
name: chomsky/binary-addition
start: move
accept: done
input: 0 1 +

for bit in 0|1:
    move {bit},* -> _,{bit} R,R move
move   +|_,* -> _,_ R,L rewind    # The benchmark's words of length 1 and 2 have no second number.
rewind *,_   -> *,* S,R add(0)
rewind *,*   -> *,* S,L rewind

for carry in 0|1, bit in 0|1:
    add({carry}) 0|_,{bit} -> {(bit + carry) % 2},_     R,R add({(bit + carry) // 2})
    add({carry}) 1,{bit}   -> {(1 + bit + carry) % 2},_ R,R add({(1 + bit + carry) // 2})
add(1) 1,_   -> 0,_ R,S add(1)
add(1) 0|_,_ -> 1,_ R,S add(0)
add(0) 0|1,_ -> *,_ R,S add(0)
add(0) _,_   -> _,_ L,S trim

trim 0,* -> _,* L,S trim
trim _,* -> 0,* S,S done
trim *,* -> *,* S,S done

test "001+01101" -> "01011"
test "111+1" -> "0001"
test "1000+100" -> "01"
test "00+0" -> "0"
test "10" -> "1"
