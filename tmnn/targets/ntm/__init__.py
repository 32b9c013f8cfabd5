"""The target `ntm`: a machine as the weights of a Neural Turing Machine, with no training.

`cell` is the NTM itself, which `learned/ntm` also trains. `layout` puts a tape in its memory, `building`
writes the weights, `running` steps them, and `model` presents all that as a model.
"""
