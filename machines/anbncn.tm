# Accepts aⁿbⁿcⁿ, a language that no automaton with a single stack can recognise.
#
# Each round ticks off one a, one b and one c, by writing them as capitals:
#
#     aabbcc   →   AaBbCc   →   AABBCC   →   yes
#
# A letter that is missing or out of place meets no rule. The machine then stops, which rejects.
name: anbncn
start: find-a
accept: yes
input: a b c

# Tick off an a. If none is left, no other small letter may be left either.
find-a  a       -> A R find-b
find-a  B|_     -> * S verify

# Then a b, and then a c.
find-b  a|B     -> * R find-b
find-b  b       -> B R find-c
find-c  b|C     -> * R find-c
find-c  c       -> C L rewind

# Go back to the last A, for the next round.
rewind  a|b|B|C -> * L rewind
rewind  A       -> * R find-a

# Only capitals may lie between here and the end.
verify  B|C     -> * R verify
verify  _       -> * S yes

test "abc" accepts
test "aaabbbccc" accepts
test "" accepts
test "aabbc" rejects
test "abcc" rejects
test "abcabc" rejects
