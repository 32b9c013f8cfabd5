"""Training a Memory Network (see `model`) on stories whose questions come with answers and supports.

A *support* is a statement that the answer rests on. The part O picks supports, one in each *hop*, and the
part R then picks the answer. As the right supports are known, each learns on its own to rank the right choice
first, by a matrix U with a row for each feature (see `scoring` and `ranking`). Choices count from 1, since 0
is `NOTHING`: no further support, or no answer. `picks` is the right supports, as (questions, hops). A
question's *context* is its own words and those of its supports so far. A word's *zone* is the quarter of its
sentence in which it stands. `len(memory)` counts the questions, and `memory[numbers]` is a batch of them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from tmnn import limits
from tmnn.memnn.model import MemoryNetwork, answer_bags, generalise
from tmnn.memnn.ranking import ChoiceBatch, fit
from tmnn.memnn.scoring import NOTHING, ZONES, Context, Flag, Scorer, StoryMemory, block_starts, newer
from tmnn.memnn.stories import Question, Story, questions_of, vocabulary_of
from tmnn.memnn.text import Array, Dictionary, Lists, answer_key, train_segmenter, words_of

_DIMENSION = 100
_BATCH = 32
_RATE = 0.01
_INITIAL_DEVIATION = 0.02  # of U at the start; small, as a row that no batch uses stays so
_HIDDEN = 0.1  # the share of examples that lose a support, so that NOTHING is right
_UNSEEN = 0.15  # the share in which a word is treated as if it had never been seen


@dataclass(frozen=True)
class Settings:
    hops: int | None = None  # None lets the number adapt
    time: bool = True
    updates: int = 3000  # for O, and as many for R
    seed: int = 0


def train(stories: Sequence[Story], settings: Settings) -> MemoryNetwork:
    """Train three parts, each on its own: O picks supports, R answers, and the segmenter cuts statements."""
    random = np.random.default_rng(settings.seed)
    questions = questions_of(stories)
    # Going through the questions backwards leaves the first spelling of each answer.
    spellings = {answer_key(question.answer): question.answer for question in reversed(questions)}
    dictionary = Dictionary(vocabulary_of(stories))
    # `bags` has the words of each answer that R can give, and `answers` the number of each question's.
    bags = answer_bags(spellings.values(), dictionary)
    limits.STORY_WORDS.enforce(len(dictionary.numbers))
    # `generalise` only stores the stories' statements and questions as arrays. `random` varies the zones.
    memory, picks = generalise(stories, dictionary, random), _right_picks(stories, settings.hops)
    numbers = {key: number for number, key in enumerate(spellings, 1)}
    answers = np.array([numbers[answer_key(question.answer)] for question in questions])
    told = (statement.words for story in stories for statement in story.statements)
    statements = (tuple(dictionary.find(words)) for words in told)
    hops = picks.shape[1]
    # "end" is the number of features, and so of the rows of U. `memory.size` is the dictionary's size.
    shape = block_starts(memory.size, hops)["end"], _DIMENSION
    u_o = Scorer(random.normal(0, _INITIAL_DEVIATION, shape).astype(np.float32), memory.size, hops)
    u_r = Scorer(random.normal(0, _INITIAL_DEVIATION, shape).astype(np.float32), memory.size, hops)
    # `fit` changes the matrix in place, by one step of Adam for each batch.
    fit(u_o.u, _hops(u_o, memory, picks, settings.time, random), settings.updates, _RATE)
    fit(u_r.u, _answers(u_r, memory, picks, answers, bags, random), settings.updates, _RATE)
    return MemoryNetwork(
        dictionary=dictionary,
        answers=tuple(spellings.values()),
        adaptive=settings.hops is None,
        time=settings.time,
        segmenter=train_segmenter(statements, dictionary.size, random),
        u_o=u_o,
        u_r=u_r,
    )


def _right_picks(stories: Sequence[Story], hops: int | None) -> Array:
    """What O should pick. For a fixed number of hops, the supports are cut short or the last is repeated.

    The result is (questions, hops). It counts statements from 1, and NOTHING fills up a short row. With
    `hops` None, it is as wide as the most supports that a question has.
    """
    counts = Counter(word for story in stories for each in story.statements for word in each.words)
    supports = [
        question.supports or _guess_support(story, question, counts)
        for story in stories
        for question in story.questions
    ]
    picks = np.full((len(supports), hops or max(1, *map(len, supports))), NOTHING)
    for row, slots in zip(picks, supports, strict=True):
        slots = (slots + slots[-1:] * hops)[:hops] if hops else slots
        # A question's own `supports` count from 0.
        row[: len(slots)] = np.add(slots, 1)
    return picks


def _guess_support(story: Story, question: Question, counts: Counter[str]) -> tuple[int, ...]:
    """Guess one support for a question that names none, as a statement's number from 0.

    Of the `heard` statements before the question, it is the one that shares the most with the question and
    its answer, and the latest in a tie. A word weighs 1 over its count, so rare words matter most.
    """
    wanted = dict.fromkeys(question.words + words_of(question.answer))

    def overlap(slot: int) -> tuple[float, int]:
        return sum(1 / counts[word] for word in wanted if word in story.statements[slot].words), slot

    return (max(range(question.heard), key=overlap),) if question.heard else ()


def _hops(
    scorer: Scorer, memory: StoryMemory, picks: Array, time: bool, random: Generator
) -> Iterator[tuple[ChoiceBatch, Array]]:
    """Endless random batches for O. Each hop of each question is an example, and so is stopping.

    Each batch comes with the right choices. In a `hidden` example the right support is ruled out, so that
    NOTHING becomes right.
    """
    hops, each = np.arange(picks.shape[1]), np.arange(_BATCH)
    # Each row is a question and a hop: one for each support, and one to stop if there is a hop to spare.
    examples = np.argwhere(hops <= np.count_nonzero(picks, axis=1)[:, None])
    while True:
        question, hop = random.choice(examples, _BATCH).T
        # `so_far` keeps the supports before this hop. `facts` gives the choices: NOTHING, then each
        # statement. Their `allowed`, `times` (of writing) and `flags` (further features) are indexed by
        # question and choice.
        batch, so_far = memory[question], picks[question] * (hops < hop[:, None])
        context, choices = batch.context(so_far), batch.facts(so_far, time=time, may_stop=True)
        hidden, right = random.random(_BATCH) < _HIDDEN, picks[question, hop]
        # A random share of the other statements is hidden along with the support. Otherwise an older
        # statement like it would too often be left, and be a fair choice.
        draws = random.random(choices.allowed.shape)
        choices.allowed[:] &= draws >= (hidden * random.random(_BATCH))[:, None]
        choices.allowed[each, right], choices.allowed[:, NOTHING] = ~hidden, True
        right[hidden] = NOTHING
        # O compares choices in pairs, by which is newer. In training, the rival of each is the right choice.
        right_times = choices.times[each, right, None]
        choices.flags[:, :, Flag.NEWER_THAN_THE_RIVAL] = newer(choices.times, right_times)
        yield scorer.batch(context, choices, _unseen(context, random)), right


def _answers(
    scorer: Scorer, memory: StoryMemory, picks: Array, answers: Array, bags: Lists, random: Generator
) -> Iterator[tuple[ChoiceBatch, Array]]:
    """Endless random batches for R, each with its right choices. Some examples teach it to give no answer.

    The right answer becomes NOTHING if the supports are cut short, if a word of the answer is unseen, or if
    the question's first word is, since that tells `where` from `who`.
    """
    counts = np.count_nonzero(picks, axis=1)
    while True:
        some = random.integers(len(memory), size=_BATCH)
        # `kept` is how many of its supports a question is shown. Multiplying by False gives NOTHING.
        fewer = random.integers(np.maximum(1, counts[some]))
        kept = np.where(random.random(_BATCH) < _HIDDEN, fewer, counts[some])
        batch, right = memory[some], answers[some] * (kept == counts[some])
        context = batch.context(picks[some] * (np.arange(picks.shape[1]) < kept[:, None]))
        unseen, answer_words = _unseen(context, random), bags[right]
        # `items` has all the bags end to end, each item a word's number times `ZONES` plus its zone. `owners`
        # has each item's question, and `starts` the index of each bag's first item.
        right[answer_words.owners[answer_words.items // ZONES == unseen[answer_words.owners]]] = NOTHING
        right[batch.questions.items[batch.questions.starts] // ZONES == unseen] = NOTHING
        yield scorer.batch(context, batch.answers(bags, may_abstain=True), unseen), right


def _unseen(context: Context, random: Generator) -> Array:
    """For each question, the number of a word to treat as never seen in training, or 0 for none.

    A few questions get a random word of their context. That teaches the model to cope with new words.
    """
    # `zones` is (questions, sources, words), and 0 where a source lacks the word, so `present` is (questions,
    # words). With random weights on it, the argmax is a random word that is present.
    present = context.zones.any(axis=1)
    words = (present * random.random(present.shape)).argmax(axis=1)
    return np.where(random.random(_BATCH) < _UNSEEN, words, 0)
