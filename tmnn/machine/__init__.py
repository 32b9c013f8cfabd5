"""What users write: Turing machines and stack machines, their step functions, and their files.

`automaton` and `machine` define them. `language` reads tmnn's own files, `macros` their loops and routines,
and `foreign` those of other programs. `translations` and `binary` turn one machine into another.
"""
