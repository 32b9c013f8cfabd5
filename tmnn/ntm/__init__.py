"""Neural Turing Machines (Graves, Wayne and Danihelka, 2014), compiled from a machine or trained.

`cell` is the NTM itself. For the target `ntm`, `building` writes its weights, and `compiled` puts a tape in
its memory and runs it. For training, `tasks` and `machine_task` make the examples, `training` fits a `model`
to them, and `runs` holds the settings and the checkpoint. `comparing` and `plots` show the results.
"""
