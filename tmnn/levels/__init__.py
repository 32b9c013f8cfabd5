"""The levels of the compiler, as data and meaning: machine, PDA, binary automaton, network."""
