"""Pure functions from each level to the next."""
