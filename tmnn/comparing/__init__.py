"""Whether two machines behave alike, whatever their states, blanks and tapes.

Two proofs cover special cases: `matching` for machines that go step for step, and `finite` for finite
automata. Otherwise `search` looks for an input on which they part, with `unknowns` to run many inputs at
once. A difference always comes from a plain run of each side, which `sides` judges.
"""
