"""Draws hidden.png, by running the examples of trained.md as far as its plot."""

import doctest
import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import tmnn

HERE = Path(__file__).resolve().parent

page = (HERE.parent / "trained.md").read_text(encoding="utf-8")
training, session = re.findall(r"```(?:python|pycon)\n(.*?)```", page, re.DOTALL)[:2]
with TemporaryDirectory() as folder, chdir(folder):
    exec(training + doctest.script_from_examples(session), {})
    tmnn.plot(tmnn.load_net("gru.npz"), HERE / "hidden.png")
