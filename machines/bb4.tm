# The 4-state busy beaver, which halts after 107 steps, leaving thirteen ones.
#
# With two, three and four states the champions take 6, 21 and 107 steps. Guess the next number
# before you open bb5.tm.
#
# In one line: 1RB1LB_1LA0LC_1RZ1LD_1RD0RA, as collected in sligocki/busy-beaver.
name: bb4
blank: 0
start: A

A  0 -> 1 R B
A  1 -> 1 L B

B  0 -> 1 L A
B  1 -> 0 L C

C  0 -> 1 R halt
C  1 -> 1 L D

D  0 -> 1 R D
D  1 -> 0 R A

test "" -> "10111111111111"
