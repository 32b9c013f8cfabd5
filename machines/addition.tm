# Adds two binary numbers, column by column as on paper.
#
# The sum grows in place of the first number. A finished column is written o for 0 and i for 1,
# so that the head can find the next one:
#
#     101+11   →   11o+1   →   10oo+   →   1000
name: addition
start: right
accept: done
input: 0 1 +

# Walk to the end, and take the last digit off the second number.
right  0|1|o|i|+ -> * R right
right  _         -> * L take
take   0         -> _ L have0
take   1         -> _ L have1
take   +         -> _ L tidy

# Bring it over the plus sign. The state remembers which digit it is.
have0  0|1       -> * L have0
have0  +         -> * L add0
have1  0|1       -> * L have1
have1  +         -> * L add1

# Add it to the first unfinished column. A blank counts as 0.
add0   o|i       -> * L add0
add0   0|_       -> o R right
add0   1         -> i R right
add1   o|i       -> * L add1
add1   0|_       -> i R right
add1   1         -> o L carry

# 1 + 1 leaves a carry, which runs left until a 0 takes it.
carry  1         -> 0 L carry
carry  0|_       -> 1 R right

# The second number is used up. Turn the finished columns back into digits.
tidy   o         -> 0 L tidy
tidy   i         -> 1 L tidy
tidy   0|1|_     -> * S done

test "101+11" -> "1000"
test "1+1111" -> "10000"
test "101010+0" -> "101010"
test "0+0" -> "0"
test "101" rejects
