# Adds one to a binary number.
name: increment
start: right
accept: done

# Walk to the last digit.
right  0|1 -> * R right
right  _   -> * L carry

# Each 1 becomes 0 and passes the carry on. The first 0, or the blank in front, takes it.
carry  1   -> 0 L carry
carry  0|_ -> 1 L done

test "1011" -> "1100"
test "111" -> "1000"
test "0" -> "1"
test "" accepts
