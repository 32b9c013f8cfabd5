"""Reading a machine back out of a network."""
