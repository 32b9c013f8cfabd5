"""A module for each topic. Its docstring describes the work, and its `rows()` yields the measurements."""
