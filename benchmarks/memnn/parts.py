"""Each part prints its table, and returns how many goals it missed. Times are CPU-seconds."""

from pathlib import Path
from statistics import mean
from time import process_time

import click

from tmnn.diagnostics import needs_extra
from tmnn.memnn.stories import Story, parse_stories, questions_of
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
_BABI_GOAL, _BABI_SECONDS = 94, 60


def world() -> int:
    """Per cent right on word streams, with the published figure in brackets. Goal: 99 for k = 2 with time."""
    head("Model", *_COLUMNS)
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

    head("Model", *_COLUMNS)
    data = [[_stories(each, seed) for seed in (_TRAINING, _VALIDATION, _TEST)] for each in _COLUMNS.values()]
    for name in CELLS:
        _beside_published(name, [100 * accuracy(name, *parts) for parts in data])
    return 0


def babi(folder: Path, updates: int) -> int:
    """Trained on the first four fifths of a training file's stories and tested on the rest.

    Goal: a mean of 94, in under a minute a task. Tune within the four fifths.
    """
    head("Task", "Questions held out", "Right", "No answer", "Training")
    figures, missed = [], 0
    for task in range(1, 21):
        path = next(folder.glob(f"qa{task}_*_train.txt"), None)
        if not path:
            raise click.UsageError(f"{folder} has no file qa{task}_…_train.txt")
        stories = parse_stories(path.read_text(encoding="utf-8").splitlines(), str(path))
        cut, start = len(stories) * 4 // 5, process_time()
        model = train(stories[:cut], Settings(updates=updates))
        seconds, test = process_time() - start, stories[cut:]
        figures.append(_per_cent(model, test))
        name, count = path.name.removesuffix("_train.txt"), len(questions_of(test))
        row(name, count, f"{figures[-1]:.1f}", f"{_unanswered(model, test):.1f}", f"{seconds:.1f} s")
        missed += seconds >= _BABI_SECONDS
    print(f"\nThe mean is {mean(figures):.1f}.")
    return missed + (mean(figures) < _BABI_GOAL)


def unanswerable() -> int:
    """Per cent with no answer, of the world's questions, when statements that they need are left out."""
    model, test = train(_stories(World(), _TRAINING), Settings()), _stories(World(), _TEST)
    head("Left out", "No answer")
    row("nothing", f"{_unanswered(model, test):.1f}")
    people = {"joe", "fred", "bill", "dan"}
    cases: dict[str, list[Story]] = {"all about the person or thing": [], "all that person's moves": []}
    for story in test:
        for question in story.questions:
            told = story.statements[: question.heard]
            topic = question.words[3 if question.words[2] == "the" else 2]
            (person,) = people.intersection(told[question.supports[-1]].words)
            for stories, needed in zip(cases.values(), ({topic}, {person, "to"}), strict=True):
                left = [each for each in told if not needed <= set(each.words)]
                stories.append(Story(left, [question._replace(heard=len(left))]))
    for name, stories in cases.items():
        row(name, f"{_unanswered(model, stories):.1f}")
    return 0


def _unanswered(model, stories: list[Story]) -> float:
    return 100 * mean(reply.answer is None for reply in model.reply(stories))


def _stories(world: World, seed: int) -> list[Story]:
    return parse_stories(world.lines(3000, seed), "world")


def _per_cent(model, stories: list[Story]) -> float:
    return 100 * model.correct(stories) / len(questions_of(stories))


def _beside_published(name: str, found: list[float]) -> None:
    published = [f" ({figure:.1f})" for figure in _PUBLISHED.get(name, ())] or [""] * len(found)
    row(name, *(f"{ours:.1f}{theirs}" for ours, theirs in zip(found, published, strict=True)))


def head(*titles: str) -> None:
    row(*titles)
    print("|---" + "|--:" * (len(titles) - 1) + "|")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
