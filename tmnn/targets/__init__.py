"""The targets: each way to turn a machine into weights that run it.

`table` has a row for each, and is the only place that lists them. `model` says what a target gives. Most give
a clip net, which `clip` presents as a model, and `ntm` is an example of one that does not.
"""
