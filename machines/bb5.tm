# The 5-state busy beaver, which halts after 47,176,870 steps, leaving 4,098 ones.
#
# That is far past the default limit, so raise it:
#
#     tmnn run bb5 --max-steps 50000000
#
# In one line: 1RB1LC_1RC1RB_1RD0LE_1LA1LD_1RZ0LA, as collected in sligocki/busy-beaver.
name: bb5
blank: 0
start: A

A  0 -> 1 R B
A  1 -> 1 L C

B  0 -> 1 R C
B  1 -> 1 R B

C  0 -> 1 R D
C  1 -> 0 L E

D  0 -> 1 L A
D  1 -> 1 L D

E  0 -> 1 R halt
E  1 -> 0 L A

# The blank tape takes too long for a test. On these tapes it halts early.
test "1" -> "1010010010010011"
test "11" -> "1010010010010010011"
