# Walks round a cycle of five places, and writes where it ends: 1 is a step forward, - a step back, and 0 stays.
#
# The machine wipes the steps as it takes them, with its place in the state. It starts at place 0.
name: chomsky/cycle-navigation
start: at(0)
accept: done
input: 0 1 -

for place in 0..4:
    at({place}) 1 -> _ R at({(place + 1) % 5})
    at({place}) - -> _ R at({(place - 1) % 5})
    at({place}) 0 -> _ R at({place})
    at({place}) _ -> {place} S done

test "1-0--" -> "3"
test "11111" -> "0"
test "-" -> "4"
