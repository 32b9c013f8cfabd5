"""Real questions about facts, alone and among generated facts. Tune on a part of train.tsv only."""

import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory
from time import process_time
from unittest.mock import patch

import numpy as np

from benchmarks.memnn.parts import head, row
from tmnn.memnn import fact_training
from tmnn.memnn.fact_training import train_index
from tmnn.memnn.facts import FactQuestion, FactReader
from tmnn.memnn.index import HASHES, Index, load_index
from tmnn.memnn.text import words_of

Rows = list[list[str]]


def webquestions(folder: Path) -> int:
    """The defaults on the real facts alone, tested on validation.tsv. Goal: an F1 of 0.76."""
    facts, training, test = _read(folder)
    places = _places(facts, range(len(facts)))
    index = _train(facts, training)
    f1, _ = _table(index, places, training, test)
    print(f"\nOf the {len(test)} questions, {_outcomes(index, test)}.")
    # Only a subject that no training question is about can be taken out.
    gone = {subject for _, subject, _ in test} - {subject for _, subject, _ in training}
    index = _train([fact for fact in facts if fact[0] not in gone], training)
    test = [each for each in test if each[1] in gone]
    print(f"Of {len(test)} whose subjects are taken out of the memory, {_outcomes(index, test)}.")
    return f1["cluster"] < 0.76


def _outcomes(index: Index, test: Rows) -> str:
    """How many of the questions get no answer, an answer whose subject is called a guess, and any other."""
    questions = [words_of(question) for question, _, _ in test]
    found = [(words, index.look_up(words, "cluster").facts) for words in questions]
    guesses = [bool(index.unmatched(words, facts[0])) for words, facts in found if facts]
    none, guess = 1 - len(guesses) / len(test), sum(guesses) / len(test)
    return f"{none:.1%} get no answer, {guess:.1%} a guess, and {1 - none - guess:.1%} a plain answer"


def hashing(folder: Path, count: int) -> int:
    """The same among generated facts.

    Goals: `index` takes 15 minutes and 6 GB, and clusters score 80 times fewer facts for at most 0.02 of F1.
    """
    facts, training, test = _read(folder)
    with TemporaryDirectory() as scratch:
        source, output = Path(scratch, "facts.tsv"), Path(scratch, "index.npz")
        with source.open("w", encoding="utf-8") as stream:
            places = _places(facts, list(_hide(facts, count, stream.write)))
        seconds, peak = _cost("index", source, folder / "train.tsv", "-o", output)
        sizes = f"{source.stat().st_size / 1e6:.0f} MB of facts into {output.stat().st_size / 1e6:.0f} MB"
        print(f"`index` took {seconds:.0f} s and {peak:.1f} GB to turn {sizes}.", flush=True)
        print("`lookup` took {:.1f} s and {:.1f} GB.\n".format(*_cost("lookup", output, training[0][0])))
        index = load_index(output)
    f1, fewer = _table(index, places, training, test)
    return (seconds > 900) + (peak > 6) + (fewer < 80) + (f1["none"] - f1["cluster"] > 0.02)


def _hide(facts: Rows, count: int, write) -> Iterator[int]:
    """Write about `count` generated facts, with the real ones at random among them, and yield their places.

    A generated subject has two or three words, drawn as often as real subjects have them, and is no real
    subject. It gets the relations and objects of a random real one.
    """
    random, about = Random(0), defaultdict(list)
    for subject, relation, thing in facts:
        about[subject].append(f"\t{relation}\t{thing}\n")
    words = [word for subject in about for word in words_of(subject)]
    real, endings = {frozenset(words_of(subject)) for subject in about}, list(about.values())
    written = 0
    for number, due in enumerate(sorted(random.choices(range(count), k=len(facts)))):
        while written < due:
            name = random.choices(words, k=random.choice((2, 3)))
            if len(set(name)) == len(name) and frozenset(name) not in real:
                lines = random.choice(endings)
                write(" ".join(name).join(["", *lines]))
                written += len(lines)
        write("\t".join(facts[number]) + "\n")
        yield written + number


def _table(index: Index, places: dict, training: Rows, test: Rows) -> tuple[dict[str, float], float]:
    """Print the lecture's table. Gives the F1 of each hash, and how many times fewer facts clusters score."""
    head("Word match", "Hash", "F1", "Candidates", "Fewer", "A question")
    results = {name: _measure("yes", index, name, places, test) for name in reversed(HASHES)}

    _rows_without_match(index, places, training, test)
    return {name: f1 for name, (f1, _) in results.items()}, results["cluster"][1]


def _rows_without_match(index: Index, places: dict, training: Rows, test: Rows) -> None:
    """Train and test again with the embeddings alone. Doubt rests on word match, so it always answers."""

    def batch(*arguments):
        whole = with_match(*arguments)
        return whole._replace(y=whole.y[2:])

    with_match, pairs = Index.batch, index.facts.pairs
    questions = [FactQuestion(words_of(q), *pairs[:, min(places[s, r])]) for q, s, r in training]
    with (
        patch.multiple(Index, batch=batch, matched=lambda _, asked, __: np.zeros(len(asked), bool)),
        patch.multiple("tmnn.memnn.index", _DOUBTS=(0, 0, 0), _LEAST_CONFIDENCE=-np.inf),
        patch.object(fact_training, "_UNSEEN", 0),
    ):
        plain = train_index(index.facts, questions, seed=0)
        for name in reversed(HASHES):
            _measure("no", plain, name, places, test)


def _measure(label: str, index: Index, name: str, places: dict, test: Rows) -> tuple[float, float]:
    """F1 compares the facts found with those of the question's subject and relation."""
    start = process_time()
    found = [(index.look_up(words_of(question), name), places[s, r]) for question, s, r in test]
    seconds = (process_time() - start) / len(test)
    f1 = mean(2 * len(right.intersection(one.facts)) / (len(right) + len(one.facts)) for one, right in found)
    candidates = mean(one.candidates for one, _ in found)
    fewer = index.facts.pairs.shape[1] / candidates
    row(label, name, f"{f1:.3f}", f"{candidates:,.0f}", f"{fewer:,.0f}×", f"{1000 * seconds:.0f} ms")
    return f1, fewer


def _read(folder: Path) -> list[Rows]:
    texts = (
        (folder / f"{name}.tsv").read_text(encoding="utf-8") for name in ("facts", "train", "validation")
    )
    return [[line.split("\t") for line in text.strip().split("\n")] for text in texts]


def _places(facts: Rows, numbers) -> dict[tuple[str, str], set[int]]:
    places = defaultdict(set)
    for (subject, relation, _), number in zip(facts, numbers, strict=True):
        places[subject, relation].add(number)
    return places


def _train(facts: Rows, training: Rows) -> Index:
    read = FactReader().read((map("\t".join, facts), "facts"), (map("\t".join, training), "questions"))
    return train_index(*read, seed=0)


def _cost(*arguments: object) -> tuple[float, float]:
    """The CPU-seconds and the peak gigabytes of a `tmnn memnn` command, on Linux."""
    command = [sys.executable, "-m", "tmnn", "memnn", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 3):
        sys.exit(f"`{arguments[0]}` failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
