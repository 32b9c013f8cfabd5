"""Learning an automaton from a net's answers, by Angluin's L* with the refuter as its teacher.

An *answer* is the number of the class that the net names after a word. The *refuter* (`refuting.py`) searches
for a word on which the net and an automaton differ. It gives a `Reach`, with that `word` or None, and the
`length` up to which it searched. A `Dfa` is `moves`, as [states, symbols], and an answer for each state. The
net's `embedding` has a row for each symbol, and its methods take hidden states as the rows of an array.

Two words lead to the same state if the net answers alike when each of some suffixes follows them. Where that
automaton is wrong, a binary search of the counterexample finds a suffix that tells two such words apart, as
Rivest and Schapire showed. A net that drifts needs ever more states, so learning stops at a limit.
"""

from bisect import bisect_left
from contextlib import suppress

import numpy as np

from tmnn.checking.comparing.proofs import NotFiniteError
from tmnn.stock.cells import Reals
from tmnn.stock.trained.dfa import Dfa
from tmnn.stock.trained.recurrent import Recurrent, Word
from tmnn.stock.trained.refuting import Reach, refute

# An automaton may have so many more states than the one before, and so many in all.
_FURTHER_STATES, _MOST_STATES = 64, 200
# A long counterexample is a sign of drift. Learning ends after so many, on automata that did no better.
_PATIENCE = 3


def extract(net: Recurrent) -> tuple[Dfa, Reach]:
    """The minimal automaton that the refuter cannot tell from the net, or else the one that holds longest.

    It comes with the refuter's report on it. A larger automaton can put off its first error just by counting,
    at one state for each symbol, so it is better only if it gains more symbols than states. `NotFiniteError`
    means that a hypothesis has grown too large, and ends the learning.
    """
    suffixes: list[Word] = [[]]
    best: tuple[Dfa, Reach] | None = None
    # `size` is the number of states in the last hypothesis, before it was minimised.
    size, setbacks = 0, 0
    with suppress(NotFiniteError):
        while setbacks < _PATIENCE:
            hypothesis, hidden = _hypothesis(net, suffixes, min(size + _FURTHER_STATES, _MOST_STATES))
            if len(hidden) <= size:  # Rounding made the last suffix tell nothing.
                break
            dfa, size = hypothesis.minimal(), len(hidden)
            if (reach := refute(net, dfa)).word is None:
                return dfa, reach
            if best is None or _score((dfa, reach)) > _score(best):
                best = dfa, reach
            else:
                # This one did no better. That is a setback only if its counterexample is long.
                setbacks += reach.length > size
            suffixes = sorted([*suffixes, _telling_suffix(net, hypothesis, hidden, reach.word)], key=len)
    if best is None:  # Even the first hypothesis had too many states, so one state is given instead.
        dfa = Dfa(np.zeros((1, len(net.embedding)), np.intp), net.answers(net.initial[None]))
        return dfa, refute(net, dfa)
    return best


def _score(attempt: tuple[Dfa, Reach]) -> int:
    """How good an automaton is: the length up to which it was not refuted, less its number of states."""
    dfa, reach = attempt
    return reach.length - len(dfa.moves)


def _hypothesis(net: Recurrent, suffixes: list[Word], most_states: int) -> tuple[Dfa, list[Reals]]:
    """The automaton, and for each of its states the hidden state after the first word that leads there.

    A state is a *signature*: the net's answers after each of the suffixes. The first suffix is empty, so a
    signature begins with the state's own answer. More than `most_states` raise `NotFiniteError`.
    """
    symbols, hidden = np.arange(len(net.embedding)), dict[tuple[int, ...], Reals]()

    def signatures(rows: Reals) -> list[tuple[int, ...]]:
        """For each of these hidden states, its answers after the suffixes."""
        found = list(map(tuple, net.answers_to(suffixes, rows).tolist()))
        for signature, row in zip(found, rows, strict=True):
            hidden.setdefault(signature, row[None])
        if len(hidden) > most_states:
            raise NotFiniteError
        return found

    def following(signature: tuple[int, ...]) -> list[tuple[int, ...]]:
        return signatures(net.step(hidden[signature].repeat(len(symbols), axis=0), symbols))

    dfa = Dfa.explored(signatures(net.initial[None])[0], following, lambda signature: signature[0])
    # `explored` numbers the states breadth first, which is the order in which `hidden` met them.
    return dfa, list(hidden.values())


def _telling_suffix(net: Recurrent, dfa: Dfa, hidden: list[Reals], word: Word) -> Word:
    """A suffix of the counterexample `word` that tells apart two words which the automaton merges.

    `hidden` has a hidden state for each state of the automaton. Cut the word in two, let the automaton read
    the prefix, and let the net read the rest from that state's hidden state. With an empty prefix the net
    disagrees with the automaton, and with the whole word it agrees. A binary search finds a cut at which that
    changes, and the rest of the word from there is the suffix.
    """
    states = dfa.states_along(word)

    def agrees(cut: int) -> bool:
        return bool(net.answers(net.after(word[cut:], hidden[states[cut]]))[0] == dfa.answers[states[-1]])

    return word[bisect_left(range(len(word)), True, key=agrees) :]
