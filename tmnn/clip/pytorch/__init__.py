"""Nets as `torch.nn.Module`s. This is the only package that imports PyTorch.

`module` is what a user holds for a clip net. A call of it turns words into activations (`inputs`), runs them
to their ends (`batch`), and reads the tapes back to the nearest symbol (`output`). The activations and the
memory stay on the module's device, while words and the counts of steps are kept in numpy.
"""
