"""What the commands do, as functions. `tmnn/__init__.py` says which of them are public."""
