# Minsky's universal machine with an eighth state, so that it starts on the first cell of its input.
#
# A net that reads its input from lines cannot be told where to put the head. So `seek` walks over
# the productions to the word, where Minsky's machine starts. The other rules are those of
# minsky.tm, from Marvin Minsky, Computation: Finite and Infinite Machines (1967).
# docs/universal.md shows how to program it.
name: universal
blank: 0
start: seek
tape: "110101110000010011011yyAyyAyy"

seek  0|1 -> * R seek
seek  y|A -> * S 2

# Look up the first letter's production. State 1 goes left to the next unmarked 1; state 2 comes
# back, marking the program (0 as y, 1 as A), and takes one y of the letter for each trip.
1  0 -> 0 L 1
1  1 -> 1 L 2
1  A -> 1 L 1
1  y -> 0 L 1

2  0 -> y R 2
2  1 -> A R 2
2  A -> y R 6
2  y -> 0 L 1

# Copy the production. State 3 goes back to the program, and halts if nothing there is marked.
3  1 -> A L 3
3  A -> 1 L 4
3  y -> y L 3

# Find the production's next cell. A 0 stands for a y.
4  0 -> y R 5
4  1 -> 1 L 7
4  A -> 1 L 4
4  y -> y L 4

# Append a y to the word.
5  0 -> y L 3
5  1 -> A R 5
5  A -> 1 R 5
5  y -> y R 5

# Append an A to the word.
6  0 -> A L 3
6  1 -> A R 6
6  A -> 1 R 6
6  y -> y R 6

# After a 1: `01` stands for an A, and `11` ends the production. Then unmark the program, and
# erase the word's first two letters.
7  0 -> y R 6
7  1 -> 1 R 7
7  A -> 0 R 2
7  y -> 0 R 7

# The published run of minsky.tm.
test "110101110000010011011yyAyyAyy" -> "11010111000001001101100000000000000000000000000yAAAA"
