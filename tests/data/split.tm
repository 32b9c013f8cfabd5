# Copies each a to the second tape and each b to the third, then walks back. A c makes it reject.
name: split
accept: done
reject: stray
tape: "abba"

copy a,_,_   -> *,a,* R,R,S copy
copy b,_,_   -> *,*,b R,S,R copy
copy c,*,*   -> *,*,* S,S,S stray
copy _,*,*   -> *,*,* L,L,L back
back a|b,*,* -> *,*,* L,L,L back
back _,*,*   -> !,*,* S,S,S done

test "abba" -> "!abba"
test "ac" rejects
