"""In training the supports are known, so O and R (see `model`) learn apart to rank the right choice first."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from tmnn import limits
from tmnn.memnn.model import MemoryNetwork, answer_bag, generalise
from tmnn.memnn.scoring import NO_MORE_FACTS, Choices, Scorer, StoryMemory, feature_count
from tmnn.memnn.stories import Question, Story, questions_of, vocabulary_of
from tmnn.memnn.text import Array, Dictionary, answer_key, train_segmenter, words_of

_DIMENSION = 50
_MARGIN = 1.0
_BATCH = 32
_RATE = 0.01
_DECAY = 0.1
_INITIAL_DEVIATION = 0.01  # of U at the start; small, as a row that no batch uses stays so

# What can be chosen for a batch of questions, given the picks so far.
_ChoicesOf = Callable[[StoryMemory, Array], Choices]


@dataclass(frozen=True)
class Settings:
    hops: int | None = None  # None lets the number adapt
    time: bool = True
    updates: int = 3000  # for O, and as many for R
    seed: int = 0


def train(stories: Sequence[Story], settings: Settings) -> MemoryNetwork:
    """Train the segmenter, O and R, each on its own."""
    random = np.random.default_rng(settings.seed)
    questions = questions_of(stories)
    spellings = {answer_key(question.answer): question.answer for question in reversed(questions)}
    dictionary = Dictionary(vocabulary_of(stories))
    bags = dictionary.rows([answer_bag(answer) for answer in spellings.values()])
    limits.STORY_WORDS.enforce(len(dictionary.numbers))
    memory, picks = generalise(stories, dictionary), _right_picks(stories, settings.hops)
    numbers = {key: number for number, key in enumerate(spellings)}
    answers = np.array([numbers[answer_key(question.answer)] for question in questions])
    told = (statement.words for story in stories for statement in story.statements)
    statements = (tuple(dictionary.numbers[word] for word in words) for words in told)
    return MemoryNetwork(
        words=tuple(dictionary.numbers),
        answers=tuple(spellings.values()),
        adaptive=settings.hops is None,
        time=settings.time,
        segmenter=train_segmenter(statements, dictionary.size, random),
        u_o=_train_output(memory, picks, settings, random),
        u_r=_fit(memory, picks, answers, lambda some, _: some.answers(bags), settings.updates, random),
    )


def _right_picks(stories: Sequence[Story], hops: int | None) -> Array:
    """What O should pick. For a fixed number of hops, the supports are cut short or the last is repeated."""
    counts = Counter(word for story in stories for each in story.statements for word in each.words)
    supports = [
        question.supports or _guess_support(story, question, counts)
        for story in stories
        for question in story.questions
    ]
    picks = np.full((len(supports), hops or max(1, *map(len, supports))), NO_MORE_FACTS)
    for row, slots in zip(picks, supports, strict=True):
        slots = (slots + slots[-1:] * hops)[:hops] if hops else slots
        row[: len(slots)] = np.add(slots, 1)
    return picks


def _guess_support(story: Story, question: Question, counts: Counter[str]) -> tuple[int, ...]:
    """The last of the statements that share the most with the question and its answer, rare words first."""
    wanted = dict.fromkeys(question.words + words_of(question.answer))

    def overlap(slot: int) -> tuple[float, int]:
        return sum(1 / counts[word] for word in wanted if word in story.statements[slot].words), slot

    return (max(range(question.heard), key=overlap),) if question.heard else ()


def _train_output(memory: StoryMemory, picks: Array, settings: Settings, random: Generator) -> Scorer:
    """Train O. Each hop of each question is an example, and so is stopping."""
    hops = np.arange(picks.shape[1])
    question, hop = np.nonzero(hops <= np.count_nonzero(picks, axis=1)[:, None])

    def facts(batch: StoryMemory, so_far: Array) -> Choices:
        return batch.facts(so_far, time=settings.time, may_stop=settings.hops is None)

    so_far = picks[question] * (hops < hop[:, None])
    return _fit(memory[question], so_far, picks[question, hop], facts, settings.updates, random)


def _fit(
    memory: StoryMemory, picks: Array, right: Array, choices: _ChoicesOf, updates: int, random: Generator
) -> Scorer:
    """Learn a U that ranks each example's `right` choice first, given its `picks` so far.

    It uses Adam with weight decay, at a rate that falls to 0. A step touches only the rows that its batch
    uses.
    """
    shape = feature_count(memory.size, picks.shape[1]), _DIMENSION
    u = random.normal(0, _INITIAL_DEVIATION, shape).astype(np.float32)
    scorer = Scorer(u, memory.size, picks.shape[1])
    mean, square = np.zeros_like(u), np.zeros_like(u)
    for step in range(updates):
        some = random.integers(len(memory), size=_BATCH)
        batch, so_far = memory[some], picks[some]
        _, rows, gradient = scorer.loss(batch.context(so_far), choices(batch, so_far), right[some], _MARGIN)
        gradient += _DECAY * u[rows]
        # 0.9 and 0.999 are Adam's usual decays, for the gradient's mean and its square's.
        mean[rows] = 0.9 * mean[rows] + 0.1 * gradient
        square[rows] = 0.999 * square[rows] + 0.001 * gradient**2
        scale = np.sqrt(square[rows] / (1 - 0.999 ** (step + 1))) + 1e-3
        u[rows] -= _RATE * (1 - step / updates) * mean[rows] / scale
    return scorer
