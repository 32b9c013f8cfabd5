"""Nets that run in PyTorch's stock cells: `nn.RNN`, `nn.GRU` and `nn.LSTM`."""
