"""Finding, from its weights alone, the stack automaton that a network is.

`forms` computes with activations that depend on unknown stacks, and applies the weights to them. `contents`
reads such an activation as a stack's content, and `patterns` turns the whole vector into a state of the
automaton. `lifter` puts them together, and is the place to start reading.

A network's interface only says where to look. If it is wrong, or the weights do something that no stack
automaton does, lifting fails. It does not give a wrong automaton.
"""
