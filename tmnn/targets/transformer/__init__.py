"""The target `transformer`: a machine as the weights of a stock GPT-2, which writes the machine's run down.

`words` says what a transcript looks like, `chores` how it begins and ends, and `vocabulary` numbers its
tokens. `cases` turns a machine's rules into words, and `building` those into weights. `gpt2` computes the
next token, `running` reads a run off the tokens, and `proof` shows that they are always the right ones.
`model` presents all that as a model, which `exporting` writes for other programs as a `folder` or a
`gguf_file`.
"""
