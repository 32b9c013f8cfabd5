# Reverses a word of bits.
#
# The second tape is a stack. The machine pushes the whole word on it, and then pops it back to the first tape.
name: chomsky/reverse-string
start: push
accept: done
input: 0 1

for bit in 0|1:
    push {bit},* -> _,{bit} R,R push
    pop  *,{bit} -> {bit},_ R,L pop
push _,* -> _,_ S,L pop
pop  *,_ -> _,_ S,S done

test "011" -> "110"
test "00101" -> "10100"
test "" -> ""
