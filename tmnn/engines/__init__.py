"""Running a network exactly, from its weights alone."""
