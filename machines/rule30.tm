# Computes rule 30, the chaotic cellular automaton, one generation after another for ever.
#
# A cell's next value is  left XOR (centre OR right).  The input is the first row, with 0 all
# round it. A blank tape starts from a single 1:
#
#            1
#           111
#          11001
#         1101111
#        110010001
#
# Each sweep of the head is a generation, eastwards and westwards in turn. The state holds the last
# two cells that were read, and the head reads the third. The new value is written there, one cell
# past the centre; the sweep back undoes that shift.
#
# It never halts, so it has no tests. Generation g from a blank tape is complete after (g + 1)² steps:
#
#     tmnn run rule30 --max-steps 25
name: rule30
start: seed

seed    _   -> 1 S east00
seed    0|1 -> * S east00

# Eastwards, the state holds the left and the centre cell.
east00  0   -> 0 R east00
east00  1   -> 1 R east01
east01  0   -> 1 R east10
east01  1   -> 1 R east11
east10  0   -> 1 R east00
east10  1   -> 0 R east01
east11  0   -> 0 R east10
east11  1   -> 0 R east11

# The row grows by two cells. The first blank counts as 0, and the second gets the old last cell.
east00  _   -> 0 R east0
east01  _   -> 1 R east1
east10  _   -> 1 R east0
east11  _   -> 0 R east1
east0   _   -> 0 S west00
east1   _   -> 1 S west00

# Westwards, the state holds the centre and the right cell.
west00  0   -> 0 L west00
west00  1   -> 1 L west10
west01  0   -> 1 L west00
west01  1   -> 0 L west10
west10  0   -> 1 L west01
west10  1   -> 0 L west11
west11  0   -> 1 L west01
west11  1   -> 0 L west11

# The row grows by two cells at this end too.
west00  _   -> 0 L west0
west01  _   -> 1 L west0
west10  _   -> 1 L west1
west11  _   -> 1 L west1
west0   _   -> 0 S east00
west1   _   -> 1 S east00
