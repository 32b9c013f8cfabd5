# Writes 1 if a word of bits has an odd number of unequal neighbours, and 0 if that number is even.
#
# Each unequal pair is a change of bit, so their number is odd just when the word ends with another bit than it
# began with. The machine wipes the word, with its first bit and the latest one in the state.
name: chomsky/even-pairs
start: begin
accept: done
input: 0 1

for first in 0|1:
    begin {first} -> _ R seen({first},{first})
    for last in 0|1:
        seen({first},{last}) 0 -> _ R seen({first},0)
        seen({first},{last}) 1 -> _ R seen({first},1)
        seen({first},{last}) _ -> {(first + last) % 2} S done
begin _ -> 0 S done

test "0101001" -> "1"
test "001110" -> "0"
test "1" -> "0"
