"""A module for each topic. Its docstring is the title, and its `rows()` yields the measurements."""
