"""Running a network exactly, from its weights alone."""

ENGINES = ("auto", "literal", "fast")
