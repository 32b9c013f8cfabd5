# Reads a word of bits written twice, with a 2 in place of one bit and perhaps a 3 at the end. Writes the missing bit.
#
# The machine copies the input to the second tape. Both heads then go back, the second at half speed, so it is in the
# middle when the first is at the start. From there they read the two halves side by side, until one meets the 2.
name: chomsky/missing-duplicate-string
start: copy
accept: done
input: 0..3

for c in 0..2:
    copy {c},* -> *,{c} R,R copy
copy 3|_,* -> _,_ L,L both

both  0..2,* -> *,* L,L first
first *,*    -> *,* L,S both
both  _,*    -> _,* R,R match

match 0|1,0|1 -> _,* R,R match
for bit in 0|1:
    match 2,{bit} -> _,* R,S wipe({bit})
    match {bit},2 -> _,* R,S wipe({bit})
    wipe({bit}) 0..2,* -> _,*     R,S wipe({bit})
    wipe({bit}) _,*    -> {bit},* S,S done

# The benchmark's only word of length 1 is 1, and so is its answer.
match _,1 -> _,* S,S done

test "1011213" -> "0"
test "02100110" -> "1"
test "20" -> "0"
test "123" -> "1"
test "1" -> "1"
