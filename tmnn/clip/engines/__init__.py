"""The engines run a network exactly, from its weights alone.

`literal` computes every tick, and `fast` runs the stack automaton that the weights amount to. `run` counts
the steps and chooses between the two, and is the place to start reading.
"""

ENGINES = ("auto", "literal", "fast")
