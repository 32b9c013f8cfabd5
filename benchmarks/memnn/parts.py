"""Each part prints its table, and returns how many goals it missed. Times are CPU-seconds."""

from pathlib import Path
from statistics import mean
from time import process_time

import click

from benchmarks.memnn.fact_base import generate
from tmnn.extras import needs_extra
from tmnn.memnn.fact_training import train_facts
from tmnn.memnn.facts import HASHES, Index, parse_facts, parse_questions
from tmnn.memnn.stories import Story, parse_stories, questions_of
from tmnn.memnn.text import words_of
from tmnn.memnn.training import Settings, train
from tmnn.memnn.world import World

_TRAINING, _VALIDATION, _TEST = 1, 2, 1410  # seeds; tune on any but the last
_COLUMNS = {
    'd1 actor, no "before"': World(objects=False, difficulty=1, before=False, stream=True),
    "d1 actor": World(objects=False, difficulty=1, stream=True),
    "d1 actor + object": World(difficulty=1, stream=True),
    "d5 actor": World(objects=False, stream=True),
    "d5 actor + object": World(stream=True),
}
# Weston, Chopra and Bordes, arXiv:1410.3916
_PUBLISHED = {
    "RNN": (100, 60.9, 27.9, 23.8, 17.8),
    "LSTM": (100, 64.8, 49.1, 35.2, 29.0),
    "k = 1": (97.8, 31.0, 24.0, 21.9, 18.5),
    "k = 1, time": (99.9, 60.2, 42.5, 60.8, 44.4),
    "k = 2, time": (100, 100, 100, 100, 99.9),
}
_MODELS = {
    "k = 1": Settings(hops=1, time=False),
    "k = 1, time": Settings(hops=1),
    "k = 2, time": Settings(hops=2),
    "the defaults": Settings(),
}
_BABI_GOALS = {1: 99, 2: 98, 3: 95}
_BABI_SECONDS = 120


def world() -> int:
    """Per cent right on word streams, with the published figure in brackets. Goal: 99 for k = 2 with time."""
    _head("Model", *_COLUMNS)
    missed = 0
    for name, settings in _MODELS.items():
        found = [
            _per_cent(train(_stories(each, _TRAINING), settings), _stories(each, _TEST))
            for each in _COLUMNS.values()
        ]
        _beside_published(name, found)
        missed += sum(figure < 99 for figure in found) if name == "k = 2, time" else 0
    return missed


def baselines() -> int:
    """Per cent right on the same streams, with the published figure in brackets."""
    with needs_extra("learn"):
        from benchmarks.memnn.recurrent import CELLS, accuracy

    _head("Model", *_COLUMNS)
    data = [[_stories(each, seed) for seed in (_TRAINING, _VALIDATION, _TEST)] for each in _COLUMNS.values()]
    for name in CELLS:
        _beside_published(name, [100 * accuracy(name, *parts) for parts in data])
    return 0


def babi(folder: Path) -> int:
    """The defaults, trained on the first four fifths of a training file's stories and tested on the rest."""
    _head("Task", "Questions held out", "Right", "Goal", "Training")
    missed = 0
    for task, goal in _BABI_GOALS.items():
        path = next(folder.glob(f"qa{task}_*_train.txt"), None)
        if not path:
            raise click.UsageError(f"{folder} has no file qa{task}_…_train.txt")
        stories = parse_stories(path.read_text(encoding="utf-8"), str(path))
        cut, start = len(stories) * 4 // 5, process_time()
        model = train(stories[:cut], Settings())
        seconds, figure = process_time() - start, _per_cent(model, stories[cut:])
        _row(task, len(questions_of(stories[cut:])), f"{figure:.1f}%", f"{goal}%", f"{seconds:.1f} s")
        missed += (figure < goal) + (seconds >= _BABI_SECONDS)
    return missed


def hashing() -> int:
    """A million synthetic facts. Goal: clusters give 50 times fewer candidates for at most 0.03 of F1."""
    base, start = generate(_TEST), process_time()
    facts = parse_facts(base.facts, "facts")
    model = train_facts(facts, parse_questions(base.training, "questions", facts), seed=0)
    print(f"Reading and training took {process_time() - start:.0f} s.\n")
    _head("Hash", "F1", "Candidates", "Fewer", "A question", "Speed-up")
    f1, fewer, seconds = {}, {}, {}
    for name in HASHES:
        index = Index(model, name)
        index.look_up(words_of(base.held_out[0][0]))  # fills the model's caches
        start = process_time()
        found = [index.look_up(words_of(question)) for question, _ in base.held_out]
        seconds[name] = (process_time() - start) / len(found)
        f1[name] = mean(
            2 * len(right.intersection(each.facts)) / (len(right) + len(each.facts))
            for each, (_, right) in zip(found, base.held_out, strict=True)
        )
        candidates = mean(each.candidates for each in found)
        fewer[name] = len(facts.triples) / candidates
        speed = f"{1000 * seconds[name]:.2f} ms", f"{seconds['none'] / seconds[name]:.1f}×"
        _row(name, f"{f1[name]:.3f}", f"{candidates:,.0f}", f"{fewer[name]:,.0f}×", *speed)
    return (fewer["cluster"] < 50) + (f1["none"] - f1["cluster"] > 0.03)


def _stories(world: World, seed: int) -> list[Story]:
    return parse_stories("\n".join(world.lines(3000, seed)), "world")


def _per_cent(model, stories: list[Story]) -> float:
    return 100 * model.correct(stories) / len(questions_of(stories))


def _beside_published(name: str, found: list[float]) -> None:
    published = [f" ({figure:.1f})" for figure in _PUBLISHED.get(name, ())] or [""] * len(found)
    _row(name, *(f"{ours:.1f}{theirs}" for ours, theirs in zip(found, published, strict=True)))


def _head(*titles: str) -> None:
    _row(*titles)
    print("|---" + "|--:" * (len(titles) - 1) + "|")


def _row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
