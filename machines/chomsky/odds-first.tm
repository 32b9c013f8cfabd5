# Writes a word's bits at odd positions, and then those at even ones, counting from 0.
#
# The machine deals the bits in turn onto two piles, the second and the third tape. It then writes the answer from
# right to left: first it takes up the even pile, and then the odd one.
name: chomsky/odds-first
start: deal(even)
accept: done
input: 0 1

for bit in 0|1:
    deal(odd)  {bit},*,* -> _,{bit},* R,R,S deal(even)
    deal(even) {bit},*,* -> _,*,{bit} R,S,R deal(odd)
    take(even) *,*,{bit} -> {bit},*,_ L,S,L take(even)
    take(odd)  *,{bit},* -> {bit},_,* L,L,S take(odd)
deal(odd)  _,*,* -> _,_,_ S,L,L take(even)
deal(even) _,*,* -> _,_,_ S,L,L take(even)
take(even) *,*,_ -> *,*,* S,S,S take(odd)
take(odd)  *,_,* -> *,*,* S,S,S done

test "00110101" -> "01110100"
test "110" -> "110"
test "10" -> "01"
test "1" -> "1"
