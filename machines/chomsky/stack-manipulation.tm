# Reads a stack of bits, bottom first, and then actions: 2 pops, 3 pushes 0, 4 pushes 1. Writes the stack, top first.
#
# The stack is what lies left of the second head, so a pop only has to move that head. An empty stack is all blanks,
# and stays so when it is popped. The bits at the start are pushes like any other.
name: chomsky/stack-manipulation
start: obey
accept: done
input: 0..4

obey 2,* -> _,* R,L obey
obey _,* -> _,* S,L unload
for bit in 0|1:
    obey   {bit}|{bit + 3},* -> _,{bit} R,R obey
    unload *,{bit}           -> {bit},_ R,L unload
unload *,_ -> *,_ S,S done

test "0110422" -> "110"
test "1222433" -> "001"
test "102222" -> ""
test "1" -> "1"
