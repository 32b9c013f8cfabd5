# Sorts a word of the digits 0 to 4.
#
# The machine moves the word to the second tape, and sweeps to and fro over it, once for each digit. A sweep writes
# its digit on the first tape whenever it meets it.
name: chomsky/bucket-sort
start: move
accept: done
input: 0..4

routine pick(digit, way, then):
    turn  *,*       -> *,*       S,{way} sweep
    sweep *,{digit} -> {digit},* R,{way} sweep
    sweep *,_       -> *,*       S,S     {then}
    sweep *,*       -> *,*       S,{way} sweep

for d in 0..4:
    move {d},* -> _,{d} R,R move
move _,* -> _,_ S,S pick(0, L, pick(1, R, pick(2, L, pick(3, R, pick(4, L, done)))))

test "10204" -> "00124"
test "4433221100" -> "0011223344"
test "3" -> "3"
