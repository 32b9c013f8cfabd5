"""Reading a machine back out of a network, from its weights alone.

`exploring` lifts everything that the network can do, as `pieces` of rules, and sorts those into a
machine's states. `rules` writes them as rules that a person would, and compares them with a source.
`probing` finds the same pieces for a model that computes in floats, by trying it.

None of this is trusted. The machine that comes out is handed to the proof, like any other.
"""
