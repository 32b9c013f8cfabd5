"""Sets, loops, routines and imports: one pass that turns them into the plain rules of `.tm` or `.pda`.

`blocks` reads a file's lines into a tree, by their indentation, and `scopes` collects what it defines and
imports. `expressions` computes what stands in a word, and `states` follows calls. `expansion` unrolls the
loops and puts it all together, and is the place to start reading. A machine knows of none of that, except
that a rule's place in the file also says with which values it was made.
"""
