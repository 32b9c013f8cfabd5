"""Redraws the pictures that come from `tmnn plot`."""

import re
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

import tmnn
from tmnn.cli.main import main

HERE = Path(__file__).parent


def draw(name, machine, word=None, **options):
    path = HERE / f"{name}.png"
    tmnn.plot(machine, path, word, **options)
    shrink(path)


def shrink(path):
    with Image.open(path) as picture:
        small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(path, optimize=True)


def typeset(machine, word=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        tmnn.plot(machine, Path(folder, "figure.tex"), word, bare=True, **options)
        for command in [
            "pdflatex -halt-on-error figure",
            "pdftoppm -r 170 -png -singlefile figure.pdf figure",
        ]:
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        with Image.open(Path(folder, "figure.png")) as picture:
            return picture.convert("RGB")


def draw_tikz():
    rules = "q0 0|1 -> * R q0\nq0 _ -> * L q1\nq1 1 -> 0 L q1\nq1 0|_ -> 1 L q_accept"
    machine = tmnn.parse_machine(f"accept: q_accept\n{rules}")
    states, run = typeset(machine, kind="states"), typeset(machine, "1011", state=True)
    both = Image.new("RGB", (states.width + run.width, run.height), "white")
    both.paste(states, (0, (run.height - states.height) // 2))
    both.paste(run, (states.width, 0))
    both.save(HERE / "tikz.png")
    shrink(HERE / "tikz.png")


if __name__ == "__main__":
    bb5, increment = tmnn.load_machine("bb5"), tmnn.load_machine("increment")
    draw("spacetime", bb5, max_steps=50_000_000)
    draw("net", tmnn.compile(tmnn.load_machine("flip"), target="classic"), "1011", kind="net", tick=3)
    draw_tikz()
    draw("stacks", increment, "1011", kind="stacks")
    draw("precision", bb5, kind="precision")
    draw("weights", increment, kind="weights")
    draw("attention", increment, "11", kind="attention")
    draw("states", tmnn.load_machine("palindrome"), kind="states")

    sorter = HERE.parents[1] / "tests/data/ntm-format-2.npz"
    main(["ntm", "plot", str(sorter), "--kind", "priority", "-o", str(HERE / "priority.png")])
    shrink(HERE / "priority.png")

    automata = (HERE.parent / "automata.md").read_text(encoding="utf-8")
    anbn = tmnn.parse_machine(re.search(r"```xml anbn.jff\n(.*?)```", automata, re.S)[1])
    draw("automaton", anbn, kind="states")

    tutorial = (HERE.parent / "tutorial.md").read_text(encoding="utf-8")
    parity = tmnn.parse_machine("name: parity\n" + re.search(r"```tm parity.tm\n(.*?)```", tutorial, re.S)[1])
    draw("parity-states", parity, kind="states")
    draw("parity-neurons", parity, "1011", kind="neurons")
