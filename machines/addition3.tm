# Adds two binary numbers on three tapes, one column a step.
#
# With a head on each number and a third on the sum, nothing has to be fetched. The time grows
# with the length of the input, where that of addition.tm grows with its square.
name: addition3
start: move
accept: done
input: 0 1 +

# Move the first number to tape 2. The second stays on tape 1.
move    0,_,_     -> _,0,_ R,R,S move
move    1,_,_     -> _,1,_ R,R,S move
move    +,_,_     -> _,_,_ R,L,S right

# Walk to its end, so that both heads are on a last digit.
right   0|1,*,_   -> *,*,_ R,S,S right
right   _,*,_     -> *,*,_ L,S,S carry0

# A full adder, whose state is the carry. The sum goes on tape 3. When both numbers have run
# out the sum is complete; until then a blank counts as 0, since the earlier rule wins.
carry0  _,_,*     -> _,_,_ S,S,R answer
carry0  0|_,0|_,* -> _,_,0 L,L,L carry0
carry0  0|_,1,*   -> _,_,1 L,L,L carry0
carry0  1,0|_,*   -> _,_,1 L,L,L carry0
carry0  1,1,*     -> _,_,0 L,L,L carry1

carry1  0|_,0|_,* -> _,_,1 L,L,L carry0
carry1  0|_,1,*   -> _,_,0 L,L,L carry1
carry1  1,0|_,*   -> _,_,0 L,L,L carry1
carry1  1,1,*     -> _,_,1 L,L,L carry1

# Move the sum to tape 1, where the output is read.
answer  _,_,0     -> 0,_,_ R,S,R answer
answer  _,_,1     -> 1,_,_ R,S,R answer
answer  _,_,_     -> _,_,_ S,S,S done

test "101+11" -> "1000"
test "1+1111" -> "10000"
test "101010+0" -> "101010"
test "0+0" -> "0"
test "101" rejects
