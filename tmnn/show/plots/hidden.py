"""A trained net's hidden states, in their two principal directions, coloured by its automaton's state.

The automaton is a DFA that `stock/trained/extraction.py` learns from the net's answers. With it comes a
`finding`, from the search for a word on which the two differ. That has the `word` or None, the `length` that
was reached, `samples` of the hidden states that were met, and the DFA's `states` at those.
"""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D

from tmnn.diagnostics import counted, percent
from tmnn.show.plots.style import INK, RED, Sheet, palette
from tmnn.stock.trained.extraction import extract
from tmnn.stock.trained.model import TrainedNet

_MOST_POINTS, _MOST_IN_THE_LEGEND = 4_000, 12


def draw(sheet: Sheet, shown: tuple[TrainedNet, str | None]) -> None:
    """Scatter the sampled hidden states in their principal plane, and draw one word's path through them.

    `shown` is the net and the word that was given, if any. Without one, the path is that of a counterexample
    to the automaton that is extracted from the net.
    """
    (model, given), net = shown, shown[0].recurrent
    # For each state, `dfa.moves` has a row of next states, and `dfa.answers` an index into `model.classes`.
    dfa, finding = extract(net)
    # A word is a list of symbol numbers here.
    word = finding.word if given is None else model.numbers(given)
    # A state has every layer's hidden values, and then an LSTM's cell values. Those can be far larger and
    # would swamp the picture, so they are left out.
    columns = slice(len(net.layers) * net.units)
    # The samples are shuffled, so that the cut below takes a random few. Any that overflowed are dropped.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(finding.samples).all(axis=1)))
    samples, states = finding.samples[rows[:_MOST_POINTS], columns], finding.states[rows[:_MOST_POINTS]]
    mean = samples.mean(axis=0, dtype=np.float64)
    # Padding with zeros ensures two directions, even with a single sample or a single unit.
    _, sizes, directions = np.linalg.svd(np.pad(samples - mean, ((0, 2), (0, 1))), full_matrices=False)
    plane, shares = directions[:2, :-1].T, sizes**2 / ((sizes**2).sum() or 1)

    outcome = f"No word of up to {finding.length:,} symbols was found on which it fails."
    if finding.word is not None:
        outcome = f"It fails on a word of {counted(finding.length, 'symbol')}: {model.spelled(finding.word)}"
    colouring = f"The colours are the {counted(len(dfa.moves), 'state')} of the net's automaton."
    # The sheet takes a size in inches, a title and notes. `text` cuts a note to so many characters.
    sheet.begin(6.4, 5, "Hidden states of a trained net", [colouring, sheet.text(outcome, 90)])
    axes, colours = sheet.figure.subplots(), palette(len(dfa.moves))
    x, y = ((samples - mean) @ plane).T
    axes.scatter(x, y, c=colours[states], s=12, linewidths=0, rasterized=True)
    axes.set_xlabel(f"first principal direction, {percent(shares[0])} of the variance")
    axes.set_ylabel(f"second, {percent(shares[1])}")
    entries: list[tuple[Artist, str]] = []
    for state, answer in enumerate(dfa.answers[:_MOST_IN_THE_LEGEND]):
        label = sheet.text(f"q{state} answers {model.classes[answer]}")
        entries.append((Line2D([], [], marker="o", ls="", color=colours[state]), label))
    hidden = [net.initial[None]]
    for symbol in word or ():
        hidden.append(net.step(hidden[-1], symbol))
    path = ((np.concatenate(hidden)[:, columns] - mean) @ plane).T
    entries.append((axes.plot(*path[:, 0], "s", color=INK, ms=6)[0], "start"))
    if word is not None:
        line = axes.plot(*path, ".-", color=RED, lw=0.6, ms=3, alpha=0.7)[0]
        end = axes.plot(*path[:, -1], "X", color=RED, mec=INK, ms=10)[0]
        entries += [(line, "counterexample" if given is None else "input"), (end, "its end")]
    sheet.legend(entries)
