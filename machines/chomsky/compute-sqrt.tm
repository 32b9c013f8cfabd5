# Writes the square root of a binary number, rounded down. The greatest bit is first, and n bits give n/2, rounded up.
#
# This is the method of pencil and paper, which finds a bit of the root for each two of the number. The first tape
# holds the remainder, and the second the trial: a 0, the root so far, and 01. A sweep to the right compares them.
# If the trial fits, the root gains a 1 and the sweep back subtracts the trial. If not, the root gains a 0.
name: chomsky/compute-sqrt
start: end
accept: done
input: 0 1

# Write one or two zeros in front, so that the length is odd, and the first trial, 001.
end   0|1,* -> *,* R,S end
end   _,*   -> _,1 L,L even
even  0|1,* -> *,* L,S odd
odd   0|1,* -> *,* L,S even
odd   _,*   -> 0,* L,S even
even  _,*   -> 0,0 S,L begin
begin *,*   -> *,0 S,S compare(=)

# The first bits that differ decide. If the number ends before the trial does, the root is complete.
for a in 0|1, b in 0|1:
    compare(=) {a},{b} -> *,* R,R compare({'<' if a < b else '>' if a > b else '='})
for order in <|>:
    compare({order}) 0|1,0|1 -> *,* R,R compare({order})
for order in <|=|>:
    compare({order}) _,0 -> _,_ L,L copy

# The trial does not fit. On the way back, the 01 at its end becomes 001.
compare(<) *,_   -> *,1 L,L zero
zero       *,*   -> *,0 L,L back
back       *,0|1 -> *,* L,L back
back       *,_   -> *,* R,R shift

# The trial fits. While the 01 at its end is subtracted, it becomes 101.
for order in =|>:
    compare({order}) *,_ -> *,1 L,L ones
for a in 0|1:
    ones {a},* -> {1 - a},0 L,L twos({1 - a})
    for borrow in 0|1:
        twos({borrow}) {a},* -> {(a - borrow) % 2},1 L,L subtract({1 if a < borrow else 0})
        for b in 0|1:
            subtract({borrow}) {a},{b} -> {(a - b - borrow) % 2},* L,L subtract({1 if a < b + borrow else 0})
subtract(0) *,_ -> *,* R,R shift

# The remainder's first bit is now 0. Without it, the longer trial reaches two bits further.
shift *,* -> _,* R,S compare(=)

for b in 0|1:
    copy *,{b} -> {b},_ L,L copy
copy  *,_ -> *,* R,S strip
strip *,* -> _,* S,S done

test "100101" -> "110"
test "11001" -> "101"
test "11000" -> "100"
test "0001" -> "01"
test "0" -> "0"
