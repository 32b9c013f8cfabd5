"""A clip net as a `torch.nn.Module`. This is the only package that imports PyTorch.

`module` is what a user holds. A call of it takes words apart (`tokens`), puts them into neurons and memory
(`loading`), and runs some ticks at a time (`ticks`, `memory`). After each such stretch, `batch` sees which
runs have ended and drops them. `output` then reads the tapes back, to the nearest symbol (`codes`), and
`rounding` says whether the floats can be trusted.

The activations and the memory stay on the module's device. Words, and the counts of steps, are kept in numpy.
"""
