# The 2-state busy beaver, which halts after 6 steps, leaving four ones.
#
# The busy beaver game asks how long a machine of a given size can run on a blank tape and still
# halt. This is the champion with two states and two symbols, short enough to follow by eye:
#
#     tmnn trace bb2
#
# In one line: 1RB1LB_1LA1RZ, as collected in sligocki/busy-beaver.
name: bb2
blank: 0
start: A

A  0 -> 1 R B
A  1 -> 1 L B

B  0 -> 1 L A
B  1 -> 1 R halt

test "" -> "1111"
