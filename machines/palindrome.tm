# Accepts the words over a and b that read the same backwards.
#
# It erases the first and the last letter if they match, and starts again on what is left:
#
#     abbba   →   bbb   →   b   →   yes
#
# All that walking takes about n²/2 steps for n letters. palindrome2.tm needs only 3n.
name: palindrome
start: first
accept: yes
reject: no

# Erase the first letter. The state remembers which it was.
first    a   -> _ R have-a
first    b   -> _ R have-b
first    _   -> * S yes

# Walk to the other end.
have-a   a|b -> * R have-a
have-a   _   -> * L match-a
have-b   a|b -> * R have-b
have-b   _   -> * L match-b

# The last letter must be the same. If there is none, the first was the middle of the word.
match-a  a   -> _ L rewind
match-a  b   -> * S no
match-a  _   -> * S yes
match-b  b   -> _ L rewind
match-b  a   -> * S no
match-b  _   -> * S yes

# Walk back.
rewind   a|b -> * L rewind
rewind   _   -> * R first

test "abba" accepts
test "abbba" accepts
test "" accepts
test "ab" rejects
test "abaa" rejects
