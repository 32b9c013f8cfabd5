"""The proof that a network runs a machine, on every input and at every step. See docs/checking.md."""
