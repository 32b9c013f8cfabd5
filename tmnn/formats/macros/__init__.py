"""Sets, loops, routines and imports: one pass that turns them into the plain statements of `.tm` or `.pda`.

`blocks` reads a file's lines into a tree, by their indentation, and `scopes` collects what it defines and
imports. `expressions` computes what stands in braces, `templates` fills a word in with it, `loops` gives a
loop's turns, and `states` follows calls. `expansion` puts them together, and is the place to start reading.
`slips` warns of likely mistakes, and `pushes` splits a PDA's long pushes. Nothing behind this pass knows of
any of that, except that a rule's place in the file also says with which values it was made.
"""
