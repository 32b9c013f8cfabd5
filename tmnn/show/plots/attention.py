"""Each head of a transformer gets a panel, in which a token's row marks the tokens that it attends to."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from tmnn.diagnostics import counted
from tmnn.model.model import Attention, HeadPattern
from tmnn.show.plots.style import BLUE, ORANGE, PAPER, Sheet

_MOST_LABELLED, _MOST_HEADS = 64, 8
_INCHES_A_TOKEN, _INCHES_A_LETTER, _LONGEST_LABEL = 0.115, 0.058, 22


def draw(sheet: Sheet, attention: Attention) -> None:
    """A grid of panels, with a column for each layer and a row for each head. Lengths are in inches.

    Tokens are labelled only if they are few, and otherwise `labels` is empty.
    """
    count, heads = len(attention.tokens), len(attention.layers[0])
    labelled, rows = count <= _MOST_LABELLED, min(heads, _MOST_HEADS)
    # `sheet.text` makes a text safe to draw, and cuts it to so many characters.
    labels = [sheet.text(token.strip() or "␣", _LONGEST_LABEL) for token in attention.tokens] * labelled
    side = max(3.2, count * _INCHES_A_TOKEN) if labelled else 5
    margin = 0.6 + _INCHES_A_LETTER * max(map(len, labels), default=0)
    notes = [*attention.notes, f"The first {rows} of {counted(heads, 'head')} are shown." * (rows < heads)]
    width, height = len(attention.layers) * (side + 0.2) + margin, rows * (side + 0.3) + margin + 0.3
    sheet.begin(width, height, attention.title, notes)
    panels = sheet.figure.subplots(rows, len(attention.layers), sharex=True, sharey=True, squeeze=False)
    for column, layer in zip(panels.T, attention.layers, strict=True):
        for axes, head in zip(column, layer, strict=False):
            _panel(axes, head, labels)
            axes.label_outer()
    sheet.legend([(Patch(color=BLUE), "attention that is used"), (Patch(color=ORANGE), "not used")])


def _panel(axes: Axes, head: HeadPattern, labels: Sequence[str]) -> None:
    """One head's weights as an image: row i, column j is how much token i attends to token j.

    A pixel is blended from the background towards its row's ink by its weight. The background is grey for the
    tokens that a row can see. The ink is blue in rows whose attention is used, and otherwise orange.
    """
    count = len(head.weights)
    ground = np.where(np.tri(count, dtype=bool)[:, :, None], to_rgb(PAPER), 1)
    # `matter` is true for the tokens at which the model makes use of what this head gives.
    ink = np.where(head.matter[:, None, None], to_rgb(BLUE), to_rgb(ORANGE))
    axes.imshow(ground + (ink - ground) * head.weights[:, :, None].clip(0, 1), interpolation="none")
    axes.set(title=head.title, xlabel="attends to", ylabel="token")
    if labels:
        axes.set_xticks(range(count), labels, rotation=90, size=7)
        axes.set_yticks(range(count), labels, size=7)
        axes.set_xticks(np.arange(count) + 0.5, minor=True)
        axes.set_yticks(np.arange(count) + 0.5, minor=True)
        axes.grid(which="minor", color="white", linewidth=0.6)
        axes.tick_params(which="both", length=0)
