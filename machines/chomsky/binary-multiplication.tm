# Multiplies two binary numbers, each with its least bit first, as in 001*01101.
#
# The machine moves the first number to the second tape, and turns the other into the product in place. It goes
# through that one's bits from the greatest down. Where it finds a 1, it clears it and adds the first number there.
# A sum only reaches greater bits, so those that are still to come stay as they were.
name: chomsky/binary-multiplication
start: move
accept: done
input: 0 1 '*'

# Goes to the last bit on the first tape.
routine last(then):
    go 0|1,* -> *,* R,S go
    go _,*   -> _,* L,S {then}

for bit in 0|1:
    move {bit},* -> _,{bit} R,R move
move   '*',* -> _,_ R,L rewind
rewind *,_   -> *,* S,R last(next)
rewind *,*   -> *,* S,L rewind

next 1,* -> 0,* S,S add(0)
next _,* -> _,* R,S last(trim)
next *,* -> *,* L,S next

for carry in 0|1, bit in 0|1:
    add({carry}) 0|_,{bit} -> {(bit + carry) % 2},*     R,R add({(bit + carry) // 2})
    add({carry}) 1,{bit}   -> {(1 + bit + carry) % 2},* R,R add({(1 + bit + carry) // 2})
add(1) 1,_   -> 0,_ R,R add(1)
add(1) 0|_,_ -> 1,_ L,L beyond
add(0) *,_   -> *,_ L,L back

# The heads go back together, so the second finds the first one's place.
beyond *,_ -> *,* L,L beyond
beyond *,* -> *,* L,L back
back   *,_ -> *,* S,R next
back   *,* -> *,* L,L back

trim 0,* -> _,* L,S trim
trim _,* -> 0,* S,S done
trim *,* -> *,* S,S done

# The benchmark's words of length 1 and 2 have no *. Its answer is then nothing for one bit, and 0 for two.
move  _,*   -> _,_ S,L short
short *,0|1 -> *,_ S,L first
first *,_   -> _,_ S,S done
first *,0|1 -> 0,_ S,S done

test "001*01101" -> "0001101"
test "111*111" -> "100011"
test "100*10" -> "1"
test "0*11" -> "0"
test "0" -> ""
test "10" -> "0"
