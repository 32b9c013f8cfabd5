"""Neural Turing Machines (Graves, Wayne and Danihelka, 2014), compiled from a machine or trained.

`cell` is the NTM itself. For the target `ntm`, `compiled` writes its weights, puts a tape in its memory and
runs it. For training, `tasks` and `machine_task` make the examples, `training` fits a `model` to them, and
`runs` holds the settings and the checkpoint.
"""
