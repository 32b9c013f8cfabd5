# Writes 1 if a word of bits has an odd number of 1s, and 0 if that number is even.
#
# The machine wipes the word, with the sum of its bits so far, modulo 2, in the state.
name: chomsky/parity-check
start: sum(0)
accept: done
input: 0 1

for s in 0|1:
    for bit in 0|1:
        sum({s}) {bit} -> _ R sum({(s + bit) % 2})
    sum({s}) _ -> {s} S done

test "1010100" -> "1"
test "1111" -> "0"
test "0" -> "0"
