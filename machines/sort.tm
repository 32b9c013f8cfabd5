# Sorts a word over a, b and c into alphabetical order.
#
# This is gnome sort. Walk right while the letters are in order. On meeting a pair that is not,
# swap it and step back, since the smaller letter may have further to go:
#
#     cba   →   bca   →   bac   →   abc
name: sort
start: after-a
accept: done

# Walk right. The state remembers the letter just passed, and anything may follow an a.
# A smaller letter is overwritten with the remembered one, which is the first half of the swap.
after-a  a     -> * R after-a
after-a  b     -> * R after-b
after-a  c     -> * R after-c
after-a  _     -> * S done

after-b  a     -> b L put-a
after-b  b     -> * R after-b
after-b  c     -> * R after-c
after-b  _     -> * S done

after-c  a     -> c L put-a
after-c  b     -> c L put-b
after-c  c     -> * R after-c
after-c  _     -> * S done

# The second half: put the smaller letter down on the left.
put-a    b|c   -> a L resume
put-b    c     -> b L resume

# Carry on from the letter before the pair, or from the front if there is none.
resume   a|b|c -> * S after-a
resume   _     -> * R after-a

test "cba" -> "abc"
test "bacabcab" -> "aaabbbcc"
test "aabc" -> "aabc"
test "" -> ""
