"""Redraws the picture of accuracy against noise.

Run it from the top of a clone: python -m docs.pictures.draw_noise
"""

from pathlib import Path

import numpy as np
import torch

import tmnn
from benchmarks import noise
from tmnn.show.plots.style import BLUE, GREY, INK, ORANGE, RED, render

DEVIATIONS = [*np.geomspace(1e-9, 1e-2, 8), 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 1, 2, 3]
WORDS, DRAWS = noise.words(16, 62), 3
CURVES = {
    "bounded": ({"target": "bounded"}, {"color": RED, "marker": "x"}),
    "robust, RNN": ({"target": "robust", "cell": "rnn"}, {"color": BLUE, "marker": "o"}),
    "robust, GRU": ({"target": "robust", "cell": "gru"}, {"color": ORANGE, "marker": "^", "linestyle": "--"}),
    "robust, LSTM": ({"target": "robust", "cell": "lstm"}, {"color": INK, "marker": "s", "linestyle": ":"}),
}


def measure(machine, options):
    module = tmnn.to_torch(machine, **options)
    return [
        100
        * np.mean(
            [noise.accuracy(noise.with_noise(module, each, seed), machine, WORDS) for seed in range(DRAWS)]
        )
        for each in DEVIATIONS
    ]


def draw(sheet, measured):
    note = (
        f"{len(WORDS)} words of 1 to 62 bits, {DRAWS} draws of noise, in float32. Only whole answers count."
    )
    sheet.begin(9, 3, "Accuracy under Gaussian noise on every parameter", [note])
    panels = sheet.figure.subplots(1, len(measured), sharey=True)
    for axes, (name, curves) in zip(panels, measured.items(), strict=True):
        lines = [
            axes.semilogx(DEVIATIONS, curves[label], markersize=3, linewidth=1, **look)[0]
            for label, (_, look) in CURVES.items()
        ]
        axes.set(title=name, xlabel="standard deviation", ylim=(-4, 104))
        axes.set_xticks([1e-8, 1e-6, 1e-4, 1e-2, 1], ["1e-8", "1e-6", "1e-4", "0.01", "1"])
        axes.minorticks_off()
        axes.grid(color=GREY, alpha=0.15)
    panels[0].set_ylabel("right answers, %")
    sheet.legend(list(zip(lines, CURVES, strict=True)), columns=len(CURVES))


if __name__ == "__main__":
    torch.set_num_threads(1)
    measured = {}
    for name in noise.MACHINES:
        for label, (options, _) in CURVES.items():
            measured.setdefault(name, {})[label] = scores = measure(tmnn.load_machine(name), options)
            right = [
                each
                for each, score in zip(DEVIATIONS, np.minimum.accumulate(scores), strict=True)
                if score == 100
            ]
            print(f"{name}, {label}: all right up to {max(right, default=0):.2g}", flush=True)  # noqa: T201
    Path(__file__).with_name("noise.png").write_bytes(render(lambda sheet: draw(sheet, measured), "png"))
