# The 3-state busy beaver, which halts after 21 steps, leaving five ones.
#
# This is the champion for steps. For 1s it is beaten by 1RB1RZ_0RC1RB_1LC1LA, which leaves six
# in only 14 steps.
#
# In one line: 1RB1RZ_1LB0RC_1LC1LA, as collected in sligocki/busy-beaver.
name: bb3
blank: 0
start: A

A  0 -> 1 R B
A  1 -> 1 R halt

B  0 -> 1 L B
B  1 -> 0 R C

C  0 -> 1 L C
C  1 -> 1 L A

test "" -> "11111"
