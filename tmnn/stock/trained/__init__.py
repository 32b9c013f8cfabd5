"""Nets that someone trained: a stock RNN, GRU or LSTM that reads a word and names a class.

Such a net has no configurations to decode, so only its answer after each word can be compared with a machine.
`refuting.py` searches for a word on which they differ. For a finite automaton, `boxes.py` searches for an
invariant, which `invariant.py` checks. `extraction.py` learns an automaton from the net's answers.
"""
