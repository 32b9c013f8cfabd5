"""Other simulators' files, each read with the meaning that it has at home, and written back."""
