# Reverses a word over a to z.
#
# The head takes the word's first letter that is still there, leaves a dot, and carries the letter to the first
# free cell on the left. So the reversed word grows leftwards while the dots grow rightwards. Last it wipes the dots.
import "tools"
name: reverse
start: take
accept: done
input: letter

take . -> * R take
take _ -> * L wipe
for c in letter:
    take       {c}      -> .   L carry({c})
    carry({c}) letter|. -> *   L carry({c})
    carry({c}) _        -> {c} R seek(., R, take)
wipe .  -> _ L wipe
wipe *  -> * S done

test "" -> ""
test "a" -> "a"
test "stressed" -> "desserts"
