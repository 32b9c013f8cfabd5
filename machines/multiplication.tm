# Multiplies two unary numbers: 11x111 becomes 111111.
#
# For each 1 of the first number, it appends a copy of the second to the product:
#
#     11x111=   →   1x111=111   →   x111=111111   →   111111
name: multiplication
start: right
accept: done
input: 1 x

# Write an equals sign at the end, and come back.
right   1|x   -> * R right
right   _     -> = L rewind
rewind  1|x   -> * L rewind
rewind  _     -> * R count

# The outer loop: use up a 1 of the first number, and go over to the second.
count   1     -> _ R cross
count   x     -> _ R erase
cross   1     -> * R cross
cross   x     -> * R copy

# The inner loop: lift a 1 of the second number, leaving a dot to mark its place.
# Append a 1 to the product, come back to the dot, and put the 1 down again.
copy    1     -> . R append
copy    =     -> * L rewind
append  1|=   -> * R append
append  _     -> 1 L return
return  1|=   -> * L return
return  .     -> 1 R copy

# The first number is used up. Erase all but the product.
erase   1     -> _ R erase
erase   =     -> _ R done

test "11x111" -> "111111"
test "1x1" -> "1"
test "1111x" -> ""
test "x11" -> ""
test "111" rejects
