"""Whether two machines behave alike, whatever their states, blanks and tapes.

`exercise` holds the whole procedure. It takes from `defaults` what the user left unsaid, tries the two
`proofs`, and otherwise searches for an input on which the machines differ. A difference always comes from a
plain run of each side, by the rules in `judging`.
"""
