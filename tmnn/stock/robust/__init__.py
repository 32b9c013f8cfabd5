"""The target `robust`: a machine as a stock tanh RNN, GRU or LSTM that survives noise.

Every neuron is a bit, which the tanh pulls back to -1 or 1 at each tick, so that errors do not add up. The
price is a tape of a fixed number of cells. docs/targets.md is the manual.

`building` writes the circuit of bits, `layout` says what its neurons mean, and `stock/cells.py` turns it into
weights. `running` ticks those. `margin` goes back from any weights to a circuit, which `proof` compares with
the machine, using `bdds`. `truth` records and probes the neurons.
"""
