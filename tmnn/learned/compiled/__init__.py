"""A Turing machine compiled into the weights of the Neural Turing Machine. It needs numpy alone."""
