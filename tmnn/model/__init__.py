"""What any net is, whatever its family: a `Model`, its `Input`, a `Run`, how that stops, and its file.

Nothing here knows of machines or of any construction. Start with `tapes`, `runs` and `model`.
"""
