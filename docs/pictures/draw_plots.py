"""Redraws the pictures of the plots page and the tutorial."""

import re
from pathlib import Path

from PIL import Image

import tmnn

HERE = Path(__file__).parent


def draw(name, machine, word=None, **options):
    path = HERE / f"{name}.png"
    tmnn.plot(machine, path, word, **options)
    with Image.open(path) as picture:
        small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(path, optimize=True)


if __name__ == "__main__":
    bb5, increment = tmnn.load_machine("bb5"), tmnn.load_machine("increment")
    draw("spacetime", bb5, max_steps=50_000_000)
    draw("stacks", increment, "1011", kind="stacks")
    draw("precision", bb5, kind="precision")
    draw("weights", increment, kind="weights")
    draw("attention", increment, "11", kind="attention")
    draw("states", tmnn.load_machine("palindrome"), kind="states")
    draw("guesses", tmnn.load_machine("composite"), "1" * 9)

    automata = (HERE.parent / "automata.md").read_text(encoding="utf-8")
    anbn = tmnn.parse_machine(re.search(r"```xml anbn.jff\n(.*?)```", automata, re.S)[1])
    draw("automaton", anbn, kind="states")

    tutorial = (HERE.parent / "tutorial.md").read_text(encoding="utf-8")
    parity = tmnn.parse_machine("name: parity\n" + re.search(r"```tm parity.tm\n(.*?)```", tutorial, re.S)[1])
    draw("parity-states", parity, kind="states")
    draw("parity-neurons", parity, "1011", kind="neurons")
