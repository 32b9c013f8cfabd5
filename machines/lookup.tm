# Accepts a row of n ones if digit n of its advice is 1, counting from 0.
#
# The advice is a table of answers, held in one weight. Any set of numbers has such a table, even
# an undecidable one, so this net decides whichever unary language its weight spells. It computes
# nothing: it only counts. The default digits mark the primes below 64. See docs/universal.md.
name: lookup
accept: yes
reject: no
input: 1
advice: 2 "0011010100010100010100010000010100000100010100010000010000010100"

# Pass one digit for each 1 of the input, and stop on the answer.
count  1,0|1 -> *,* R,R count
count  _,1   -> *,* S,S yes
count  _,0   -> *,* S,S no

test "" rejects
test "1" rejects
test "11" accepts
test "1111111" accepts
test "111111111" rejects
