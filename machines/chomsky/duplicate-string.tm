# Writes a word of bits twice.
#
# The machine copies the word to the second tape, rewinds that tape, and copies it back to the end of the first.
name: chomsky/duplicate-string
start: copy
accept: done
input: 0 1

for bit in 0|1:
    copy   {bit},* -> *,{bit} R,R copy
    append *,{bit} -> {bit},_ R,R append
copy   _,*   -> _,_ S,L rewind
rewind *,0|1 -> *,* S,L rewind
rewind *,_   -> *,_ S,R append
append *,_   -> _,_ S,S done

test "101" -> "101101"
test "0" -> "00"
test "" -> ""
