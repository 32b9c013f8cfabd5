"""Whether two things behave alike: a model and its machine in `checker`, two machines in `comparing`.

Both find their inputs with `explorer`. Nothing here knows a family of nets. Each brings its own proof, and
`provable` says what that must return.
"""
