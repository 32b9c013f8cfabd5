"""The search for a word on which a net and an automaton differ.

Random words miss most faults, because a net fails by drifting, which takes many symbols that push one way.
So a beam of words grows a symbol at a time. For each state of the automaton it keeps the words on which the
net is least sure, those whose hidden state is greatest or least in some coordinate, and a few at random.

A word is a list of symbol numbers, and an *answer* is the number of a class. The net answers with its
greatest logit. The automaton has `moves[state, symbol]` and `answers[state]`, which is `ANY_ANSWER` where any
will do. A word's *margin* is how far the right logit leads all the others, so it is negative if the net is
wrong.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tmnn.stock.cells import Reals
from tmnn.stock.trained.dfa import ANY_ANSWER, Dfa
from tmnn.stock.trained.recurrent import Indices, Recurrent, Word

LONGEST = 3_000
_LEAST_SURE, _EXTREME_COORDINATES, _AT_RANDOM = 25, 32, 20
# While there are at most so many words of a length, all are kept.
_KEPT_WHOLE = 512
# Work is counted in multiplications, and this is about 15 seconds' worth.
_MOST_WORK, _WORK_OF_A_ROW, _WORK_OF_A_STATE = 6e10, 2_000, 500_000
# The states after each short length are kept as samples, and then ever fewer.
_SAMPLED_LENGTHS = 60
# The most numbers in the beam, and about the most in the samples.
_MOST_NUMBERS = 4_000_000
# A counterexample must also be one in so many runs in which each value is off by up to a few roundings.
_PERTURBED_RUNS, _PERTURBATION = 16, 2.0**-22


class Reach(NamedTuple):
    """What a search found: a wrong `word` or None, and the `length` up to which it went.

    The rows of `samples` are some of the hidden states that it met, and `states` has the automaton's state
    for each. `boxes.py` starts its search for an invariant from those.
    """

    word: Word | None
    length: int
    samples: Reals
    states: Indices


def refute(net: Recurrent, dfa: Dfa, seed: int = 0) -> Reach:
    """Search the lengths in order, so that the first wrong word is the shortest that the beam holds.

    The beam has a row of `hidden` and an entry of `states` for each word. At each length it tests the word
    with the least margin, keeps some rows, may save them as samples, and extends each by every symbol.
    """
    # The embedding has a row for each symbol. The beam starts as the empty word, in the automaton's state 0.
    random, symbols = np.random.default_rng(abs(seed)), len(net.embedding)
    hidden, states = net.initial[None], np.zeros(1, np.intp)
    # For each length, the rows that were kept. Row r continues the kept word r // symbols by r % symbols.
    history: list[Indices] = []
    # This marks the automaton's states that have no sample yet.
    is_unmet = np.full(len(dfa.moves), True)
    samples, work, threshold, word = [(hidden, states)], 0, 0.0, None
    while len(history) <= LONGEST and work < _MOST_WORK:
        margins = _margins(net.logits(hidden), dfa.answers[states])
        if margins[row := int(margins.argmin())] <= threshold:
            if is_surely_wrong(net, suspect := _word_of(row, history, symbols), dfa.answers[states[row]]):
                word = suspect
                break
            threshold = 2 * margins[row] - 1e-6  # Rounding decides that word, so wait for a clearer one.
        # The 64 only keeps the power small. `room` is how many rows can be extended within the memory.
        keep_all = symbols ** min(len(history), 64) <= _KEPT_WHOLE
        kept = np.arange(len(states)) if keep_all else _chosen(hidden, states, margins, random)
        if len(kept) > (room := max(1, _MOST_NUMBERS // (symbols * hidden.shape[1]))):
            kept = random.choice(kept, room, replace=False)
        history.append(kept)
        hidden, states, length = hidden[kept], states[kept], len(history) - 1
        # Samples are taken at ever wider intervals, and whenever a state of the automaton is first met.
        is_due = length <= _SAMPLED_LENGTHS or length % (length // 10) == 0
        if is_unmet[states].any() or (is_due and sum(each.size for each, _ in samples) < _MOST_NUMBERS):
            samples.append((hidden, states))
            is_unmet[states] = False
        # `net.weights` counts the weights, so it is about the multiplications in one row's step.
        work += len(kept) * symbols * (net.weights + _WORK_OF_A_ROW) + len(dfa.moves) * _WORK_OF_A_STATE
        hidden = net.step(np.repeat(hidden, symbols, axis=0), np.tile(np.arange(symbols), len(kept)))
        states = dfa.moves[states].ravel()
    # `history` has an entry for each length that passed, from 0 on. A wrong word has the next length.
    length = len(history) - (word is None)
    return Reach(word, length, *map(np.concatenate, zip(*samples, strict=True)))


def is_surely_wrong(net: Recurrent, word: Word, answer: int) -> bool:
    """Whether the net misses this answer by more than another program's float32 is likely to change.

    The word is run several times with small errors, and every run must miss the answer. Each run errs the
    same way at every symbol, which is worse than rounding does. Its values are scaled, and so are its biases,
    which may cancel in a sum. They are also shifted, since tanh, the sigmoid and a GRU's mixing can lose the
    whole of a value near 0. A ReLU net has none of those.
    """
    random = np.random.default_rng(0)

    def errors(size: int) -> Reals:
        """A row for each run. The first has no error, and the next two have the greatest."""
        rows = random.uniform(-1, 1, (_PERTURBED_RUNS, size))
        rows[:3] = [[0], [1], [-1]]
        return (_PERTURBATION * rows).astype(np.float32)

    factors, shifts = 1 + errors(len(net.initial)), errors(len(net.initial)) * (net.cell != "relu")
    # Each layer's input bias, `bias_ih`, becomes a row of biases for each run.
    layers = (each._replace(bias_ih=each.bias_ih * (1 + errors(len(each.bias_ih)))) for each in net.layers)
    net, hidden = replace(net, layers=tuple(layers)), np.tile(net.initial, (_PERTURBED_RUNS, 1))
    for symbol in word:
        hidden = net.step(hidden, symbol) * factors + shifts
    return bool((net.answers(hidden) != answer).all())


def _margins(logits: Reals, answers: Indices) -> Reals:
    """For each row, by how much the right logit leads the best of the others.

    It is ∞ if any answer will do, and −∞ if no class is right or if the net has overflowed.
    """
    is_answer = np.arange(logits.shape[1]) == answers[:, None]
    with np.errstate(invalid="ignore"):
        leads = np.where(is_answer, logits, -np.inf).max(1) - np.where(is_answer, -np.inf, logits).max(1)
    return np.where(answers == ANY_ANSWER, np.inf, np.where(np.isnan(leads), -np.inf, leads))


def _chosen(hidden: Reals, states: Indices, margins: Reals, random: np.random.Generator) -> Indices:
    """The rows that the beam keeps.

    For each state of the automaton, they are the rows with the least margins, those that are extreme in one
    of the coordinates that vary most, and some at random.
    """
    chosen = []
    for state in np.unique(states):
        rows = np.flatnonzero(states == state)
        # Words that have led to the same margin have most likely led to the same hidden state.
        distinct = rows[np.unique(margins[rows], return_index=True)[1]]
        values = hidden[rows]
        if values.shape[1] > _EXTREME_COORDINATES:
            values = values[:, np.argsort(-np.ptp(values, axis=0))[:_EXTREME_COORDINATES]]
        chosen += [distinct[:_LEAST_SURE], rows[values.argmin(0)], rows[values.argmax(0)]]
        chosen.append(rows[random.integers(len(rows), size=_AT_RANDOM)])
    return np.unique(np.concatenate(chosen))


def _word_of(row: int, history: list[Indices], symbols: int) -> Word:
    """The word that led to this row of the beam, traced back from its last symbol.

    `history` has the rows that were kept at each length. Row r continues the kept word r // symbols by the
    symbol r % symbols.
    """
    word = []
    for kept in reversed(history):
        word.append(row % symbols)
        row = int(kept[row // symbols])
    return word[::-1]
