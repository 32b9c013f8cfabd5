"""The target `ntm`: a machine as the weights of a Neural Turing Machine, with no training.

`cell` is the NTM itself, which is also what gets trained. `building` writes the weights, and `model` puts a
tape in the memory and runs it.
"""
