# Finds the Boolean circuit for its input's length in its advice, and evaluates it.
#
# One machine, and so one net, for every family of circuits: only the weight that holds the advice
# changes. With circuits of polynomial size it decides any language in P/poly in polynomial time.
# `tmnn circuits` writes the digits, and docs/universal.md explains them.
#
# The advice is the circuits for the lengths 0, 1, 2, ..., each a list of gates and then a 6.
# Tape 1 is the row of wires: the input, then each gate's value as it is worked out. The last wire
# is the answer. A gate is a digit for its kind,
#
#     2 and    3 or    4 xor    5 not (of several wires, the opposite of their xor)
#
# then a mask: for each wire from the newest back, 1 if the gate reads it and 0 if not.
#
# The default digits accept the words of up to 3 bits whose bits are all the same. For 3 bits:
#
#     2111    all  = and of the three inputs
#     30111   some = or of the three inputs, passing over `all`
#     51      none = not some
#     3101    same = or none all
name: circuit
start: find
accept: yes
reject: no
input: 0 1
advice: 2 "2 6  2 6  511 6  2111 30111 51 3101 6"

# Pass one circuit for each bit of the input. A circuit with no gates stands for a missing one.
find     0|1,0|1|2|3|4|5 -> *,* S,R find
find     0|1,6           -> *,* R,R find
find     _,2|3|4|5       -> *,* S,S gate
find     _,0|1|6         -> *,* S,S missing

# The head is just past the newest wire. Begin a gate in the state that suits no wires at all.
gate     _,2             -> *,* L,R all
gate     _,3             -> *,* L,R none
gate     _,4             -> *,* L,R even
gate     _,5             -> *,* L,R odd
gate     _,6             -> *,* L,S answer

# Walk left over the wires and right over the mask. The state is the gate's value so far. The mask
# ends at the next digit from 2 to 6; one that outruns the wires is no circuit.

# And: 1 until it reads a 0.
all      0|1,0           -> *,* L,R all
all      1,1             -> *,* L,R all
all      0,1             -> *,* L,R false
all      *,2|3|4|5|6     -> *,* R,S put1
all      _,0|1           -> *,* S,S missing

false    0|1,0|1         -> *,* L,R false
false    *,2|3|4|5|6     -> *,* R,S put0
false    _,0|1           -> *,* S,S missing

# Or: 0 until it reads a 1.
none     0|1,0           -> *,* L,R none
none     0,1             -> *,* L,R none
none     1,1             -> *,* L,R true
none     *,2|3|4|5|6     -> *,* R,S put0
none     _,0|1           -> *,* S,S missing

true     0|1,0|1         -> *,* L,R true
true     *,2|3|4|5|6     -> *,* R,S put1
true     _,0|1           -> *,* S,S missing

# Xor and not: each 1 that it reads flips the value.
even     0|1,0           -> *,* L,R even
even     0,1             -> *,* L,R even
even     1,1             -> *,* L,R odd
even     *,2|3|4|5|6     -> *,* R,S put0
even     _,0|1           -> *,* S,S missing

odd      0|1,0           -> *,* L,R odd
odd      0,1             -> *,* L,R odd
odd      1,1             -> *,* L,R even
odd      *,2|3|4|5|6     -> *,* R,S put1
odd      _,0|1           -> *,* S,S missing

# Walk back, and add the value to the row.
put0     0|1,*           -> *,* R,S put0
put0     _,*             -> 0,* R,S gate
put1     0|1,*           -> *,* R,S put1
put1     _,*             -> 1,* R,S gate

answer   1,*             -> *,* S,S yes
answer   0,*             -> *,* S,S no

# With no circuit there is no answer, and to stop would be to reject. So use up the advice.
missing  *,*!_           -> *,* S,R missing

test "" accepts
test "0" accepts
test "10" rejects
test "111" accepts
test "000" accepts
test "001" rejects
test "101" -> "1010100"
