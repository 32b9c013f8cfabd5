# Accepts palindromes over a and b in linear time, with a second tape.
#
# It copies the word, then reads the original forwards and the copy backwards. That takes
# 3n + 3 steps for a palindrome of n letters, where palindrome.tm takes about n²/2.
name: palindrome2
start: copy
accept: yes
reject: no

# Copy the word to tape 2.
copy     a,_   -> a,a R,R copy
copy     b,_   -> b,b R,R copy
copy     _,_   -> *,* L,L rewind

# Head 1 goes back to the first letter, while head 2 waits on the last.
rewind   a|b,* -> *,* L,S rewind
rewind   _,*   -> *,* R,S compare

# The heads move opposite ways, and must see the same letters. The last rule takes every other case.
compare  a,a   -> *,* R,L compare
compare  b,b   -> *,* R,L compare
compare  _,_   -> *,* S,S yes
compare  *,*   -> *,* S,S no

test "abba" accepts
test "abbba" accepts
test "" accepts
test "ab" rejects
test "abaa" rejects
