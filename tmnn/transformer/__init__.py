"""The target `transformer`: a machine as the weights of a stock GPT-2, which writes the machine's run down.

`transcript` says what is written, and `vocabulary` numbers its tokens. `building` and `wiring` turn a
machine's rules into weights. `gpt2` computes the next token, `running` reads a run off the tokens, and
`proof` shows that they are always the right ones. `truth` looks inside, and lists the circuit.
`model` presents all that as a model, `exporting` writes it for other programs, and `folder` reads such a
folder back.
"""
