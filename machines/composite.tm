# Accepts a number in unary if it is composite, by guessing a factor. It leaves that factor on the tape.
#
# The guess is a stretch of the input, of two cells or more, which is copied to the second tape. The
# second head then sweeps to and fro over it while the first erases the rest, a cell for a cell. The
# factor divides the number if the input ends just as a sweep does.
name: composite
nondeterministic: yes
input: 1
start: one
accept: yes

one    1,_ -> 1,1 R,R two
two    1,_ -> 1,1 R,R more

# The only guess: take another cell, or stop here.
more   1,_ -> 1,1 R,R more
more   1,_ -> *,* S,L back

# A sweep starts only if some input is left, so the number itself does not count as a factor.
back   1,1 -> _,* R,L back
back   1,_ -> *,* S,R forth
forth  1,1 -> _,* R,R forth
forth  1,_ -> *,* S,L back

back   _,_ -> *,* S,S yes
forth  _,_ -> *,* S,S yes

test "1111" -> "11"
test "111111111" -> "111"
test "1111111111111111111111111" -> "11111"
test "" rejects
test "1" rejects
test "11" rejects
test "1111111" rejects
