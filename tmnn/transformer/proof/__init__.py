"""The proof that greedy decoding gives a machine's transcript. docs/transformer.md states the theorem.

It bounds what the weights compute, whatever they are, and knows nothing of how the compiler lays them out.
`intervals` holds sets of vectors, `rounding` takes them through GPT-2's operations in float32, `heads` shows
where each head attends, and `theorem` shows that the token which the machine calls for has the top logit.
"""
