"""In this task a model learns a machine's verdict, or its output, from examples.

A *word* is an input of the machine, and an *example* is a word with its verdict and its output. A sequence is
the word's symbols, one-hot; a delimiter; any silent steps to think in; and then a prompt, which stays on
while the answer is due. A verdict is one bit, 1 for `reject`. An output is its symbols, one-hot, and an end
marker. The machine only supplies the targets: the model's answer comes from its weights.

A model needs as many examples of a rare verdict as of a common one. One random word in a million is a
palindrome of 40 letters. But words of a rare verdict tend to be shorter ones with a few symbols put in, so
the examples of each length are grown from those before it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import product
from math import ceil
from random import Random
from typing import Literal, NamedTuple

from numpy.random import Generator

from tmnn import limits
from tmnn.diagnostics import TmnnError, counted, quoted
from tmnn.kernel.direct import Direct
from tmnn.machine.machine import AnyMachine
from tmnn.machine.sources import parse_machine
from tmnn.machine.translations import to_guessing
from tmnn.model.runs import Runnable
from tmnn.model.tapes import Stop, load_stacks
from tmnn.ntm.tasks import Minibatch, Size, Task

LENGTH = 12  # of the longest words in training, by default
# A quota is the most examples to keep of one verdict and length. The second is for validation, and for
# lengths that only serve to grow longer words from.
_TRAINING_QUOTA, _PASSING_QUOTA = 256, 24
_TRIES_PER_EXAMPLE = 12  # words to label for each example that is wanted, before making do with fewer
_MOST_INSERTED = 3  # symbols, which is enough to get from one aⁿbⁿcⁿ to the next
# The share of examples to replace by near misses, and the edits to try for each.
_NEAR_MISSES, _TRIES_PER_NEAR_MISS = 0.8, 4
_MOST_NON_HALTING = 20  # at one length; each costs the whole allowance of steps


class LabelledWord(NamedTuple):
    word: str
    verdict: str
    output: str


ByVerdict = dict[str, list[LabelledWord]]
Goal = Literal["verdict", "output"]


def label(runnable: Runnable, word: str) -> LabelledWord | None:
    """Run a machine, or a net compiled from one, on a word. The result is None if it does not halt in time.

    A nondeterministic machine has `guesses`: a further tape, whose symbols pick among the rules that apply.
    It is searched first for guesses that accept, and then run on those.
    """
    # This is ample for a machine that sweeps its tape a few times for each symbol.
    max_steps = 2_000 + 50 * len(word) ** 2
    # The word goes on tape 1, with the head on its first symbol.
    stacks = load_stacks({1: word}, 0, runnable.tapes, runnable.alphabet)
    if runnable.guesses:
        search = runnable.search(stacks, max_steps)
        if search.verdict is not Stop.ACCEPT:
            return LabelledWord(word, Stop.REJECT, "") if search.verdict is Stop.REJECT else None
        stacks = runnable.guesses.loaded(stacks, search.path or "")
    result = runnable.start(stacks).finish(max_steps)
    return LabelledWord(word, result.verdict, result.output or "") if result.verdict.is_halt else None


class ExampleSearch:
    """Finds words on which a task's machine halts, with about as many of each verdict as of any other."""

    def __init__(self, task: "MachineTask", seed: float | str) -> None:
        self._label, self._symbols, self._rng = task.label, task.machine.input_alphabet, Random(seed)

    def grow(self, quotas: Sequence[int]) -> dict[int, ByVerdict]:
        """The examples of the lengths 1, 2, 3 and on, each with its quota. A length with none is left out.

        The `parents` of a length are the examples of the last few lengths, from which its words are made.
        """
        grown: dict[int, ByVerdict] = {}
        for length, quota in enumerate(quotas, 1):
            parents: ByVerdict = defaultdict(list)
            for shorter in range(length - _MOST_INSERTED, length):
                for verdict, examples in grown.get(shorter, {}).items():
                    parents[verdict] += examples
            if found := self._of_length(length, quota, parents):
                grown[length] = found
        return grown

    def _of_length(self, length: int, quota: int, parents: ByVerdict) -> ByVerdict:
        """Up to `quota` different examples of each verdict. It gives up if too many words do not halt."""
        found: ByVerdict = {}
        tried, non_halting = set(), 0
        for word in self._candidates(length, quota, parents, found):
            if word in tried:
                continue
            tried.add(word)
            if (example := self._label(word)) is None:
                if (non_halting := non_halting + 1) == _MOST_NON_HALTING:
                    break
            elif len(alike := found.setdefault(example.verdict, [])) < quota:
                alike.append(example)
        return found

    def _candidates(self, length: int, quota: int, parents: ByVerdict, found: ByVerdict) -> Iterator[str]:
        """Words of this length to label, most of them grown from `parents` of the scarcest verdict.

        The caller adds to `found` between words, which changes the scarcest verdict. The words end once even
        that verdict has its quota.
        """
        rng, symbols, tries = self._rng, self._symbols, _TRIES_PER_EXAMPLE * quota
        # A shorter word with its last symbol repeated is likely to halt, so it comes first.
        for word in [examples[-1].word for examples in parents.values()]:
            yield word.ljust(length, word[-1])
        # There are so few words of this length that all are tried, in a random order.
        if len(symbols) ** length <= tries:
            everything = list(map("".join, product(symbols, repeat=length)))
            yield from rng.sample(everything, len(everything))
            return
        for _ in range(tries):
            scarcest = min(parents, key=lambda verdict: len(found.get(verdict, ())), default=None)
            if scarcest is not None and len(found.get(scarcest, ())) == quota:
                return
            # A quarter of the words are wholly random, so that a verdict with no parents can turn up too.
            if scarcest is None or rng.random() < 0.25:
                yield "".join(rng.choices(symbols, k=length))
            else:
                yield self._lengthened(rng.choice(parents[scarcest]).word, length)

    def _lengthened(self, word: str, length: int) -> str:
        """Grow a word to this length: put in new symbols, at one place or at mirrored ones, or double some.

        The way is picked at random. Mirrored places need exactly two missing symbols, or else it doubles.
        """
        rng, missing = self._rng, length - len(word)
        at, way = rng.randint(0, len(word)), rng.choice(["together", "mirrored", "doubled"])
        if way == "together":
            return word[:at] + "".join(rng.choices(self._symbols, k=missing)) + word[at:]
        if way == "mirrored" and missing == 2:
            at, new = at // 2, rng.choice(self._symbols)
            return word[:at] + new + word[at : len(word) - at] + new + word[len(word) - at :]
        # Going from right to left, an insertion does not shift the parts that are still to come.
        for part in reversed(range(missing)):  # one from each part of the word
            at = int((part + rng.random()) * (length - missing) / missing)
            word = word[:at] + word[at] + word[at:]
        return word

    def draw_for_training(self, grown: dict[int, ByVerdict], count: int) -> list[LabelledWord]:
        """Pick one length at random, and draw so many of its examples."""
        # A length with only one verdict teaches little. With the cube, one with two is 8 times as likely.
        (found,) = self._rng.choices(list(grown.values()), [len(found) ** 3 for found in grown.values()])
        return self.draw(found, count)

    def draw(self, found: ByVerdict, count: int) -> list[LabelledWord]:
        """So many examples from those found, with the verdicts taking turns in a random order.

        Most are then replaced by near misses: words that are one edit from a word of another verdict.
        """
        rng, verdicts = self._rng, self._rng.sample(sorted(found), len(found))
        drawn = [rng.choice(found[verdicts[at % len(verdicts)]]) for at in range(count)]
        # For each verdict, these are the words of the other verdicts, or all words if there is no other.
        others = {v: [e.word for e in drawn if e.verdict != v] or [e.word for e in drawn] for v in verdicts}
        return [self._near_miss(e, others[e.verdict]) if rng.random() < _NEAR_MISSES else e for e in drawn]

    def _near_miss(self, example: LabelledWord, others: list[str]) -> LabelledWord:
        """A word with this example's verdict that is one edit from one of the `others`, or else the example.

        Otherwise a rule of thumb would do, such as a+b+c+ for aⁿbⁿcⁿ, and words could be learned by heart.
        """
        edit = self._rng.choice([self._changed, self._moved, self._rebalanced, self._rebalanced])
        for _ in range(_TRIES_PER_NEAR_MISS):
            found = self._label(edit(self._rng.choice(others)))
            if found and found.verdict == example.verdict:
                return found
        return example

    def _changed(self, word: str) -> str:
        """Replace one symbol by another."""
        at = self._rng.randrange(len(word))
        new = self._rng.choice([symbol for symbol in self._symbols if symbol != word[at]] or self._symbols)
        return word[:at] + new + word[at + 1 :]

    def _moved(self, word: str) -> str:
        """Move one symbol, which keeps the count of each."""
        at, to = self._rng.randrange(len(word)), self._rng.randrange(len(word))
        rest = word[:at] + word[at + 1 :]
        return rest[:to] + word[at] + rest[to:]

    def _rebalanced(self, word: str) -> str:
        """Double one symbol and drop one, which changes their counts but tends to keep their order."""
        doubled, dropped = self._rng.randrange(len(word)), self._rng.randrange(len(word) + 1)
        longer = word[: doubled + 1] + word[doubled:]
        return longer[:dropped] + longer[dropped + 1 :]


class NoExampleError(TmnnError):
    """The machine halted on no input of some length."""


@dataclass(frozen=True)
class MachineTask(Task):
    """`text` is the machine's file, and `think` the silent steps for each symbol of a word.

    The output for a word of n symbols is expected to have at most `growth` · (n + 1). `length`, a field of
    `Task`, is that of the longest words in training, and a `Size` has the `length` that is asked for.
    """

    name, length_limit = "machine", limits.EXAMPLE_SYMBOLS
    text: str
    path: str
    format: str | None
    think: int = 0
    goal: Goal = "verdict"
    growth: int = 0

    @cached_property
    def machine(self) -> AnyMachine:
        return parse_machine(self.text, self.path, format=self.format)

    @cached_property
    def label(self) -> Callable[[str], LabelledWord | None]:
        """A function that runs the machine on a word, and remembers its latest results."""
        # `to_guessing` adds the tape of guesses if one is needed. `Direct` runs the machine itself, with no
        # net.
        return lru_cache(2**17)(partial(label, Direct(to_guessing(self.machine))))

    def __str__(self) -> str:
        return f"the {self.goal} of {self.path}"

    @property
    def channels(self) -> tuple[int, int]:  # type: ignore[override]
        """In: the input symbols, the delimiter and the prompt. Out: a bit, or the symbols and the end."""
        outputs = 1 if self.goal == "verdict" else len(self.machine.alphabet) + 1
        return len(self.machine.input_alphabet) + 2, outputs

    def steps(self, size: Size) -> int:
        """The word, the steps to think in, the delimiter, the longest output, and a verdict or end marker."""
        return (1 + self.think) * size.length + 2 + self.growth * (size.length + 1)

    @cached_property
    def training_examples(self) -> dict[int, ByVerdict]:
        return ExampleSearch(self, "training").grow([_TRAINING_QUOTA] * self.length)

    def training_batch(self, rng: Generator, count: int) -> Minibatch:
        return self.encode(ExampleSearch(self, rng.random()).draw_for_training(self.training_examples, count))

    def validation_batches(self, rng: Generator, count: int, size: Size) -> Iterator[Minibatch]:
        """About `count` examples in all, with a batch for each length up to `size`.

        One length alone may have just one verdict, so all are used. If `size` is past the training range,
        only the lengths past that range are.
        """
        search = ExampleSearch(self, rng.random())
        # If this smaller search finds no word on which the machine halts, only the training words are known.
        grown = search.grow([_PASSING_QUOTA] * size.length) or self.training_examples
        lengths = [length for length in grown if length > self.length] or list(grown)
        return (self.encode(search.draw(grown[length], ceil(count / len(lengths)))) for length in lengths)

    def examples(self, rng: Generator, count: int, length: int) -> list[LabelledWord]:
        """Fresh examples of one length, with as many of each verdict as of any other that turns up."""
        search = ExampleSearch(self, rng.random())
        if not (found := search.grow([_PASSING_QUOTA] * (length - 1) + [count]).get(length)):
            size = counted(length, "symbol")
            raise NoExampleError(f"{self.path} halted on no input of {size} that was tried")
        return search.draw(found, count)

    def sample(self, rng: Generator, count: int, size: Size) -> Minibatch:
        return self.encode(self.examples(rng, count, size.length))

    def encode(self, examples: Sequence[LabelledWord]) -> Minibatch:
        """The inputs and targets for these examples, whose words must be of one length."""
        length, symbols, alphabet = len(examples[0].word), self.machine.input_alphabet, self.machine.alphabet
        # `due` is the step at which the answer starts.
        due = (1 + self.think) * length + 1
        steps = due + 1 + (self.goal == "output") * max(len(example.output) for example in examples)
        limits.SEQUENCE_STEPS.enforce(steps)
        # `batch.scored` is (steps, sequences), and is set to 1 where the target counts.
        batch = self.zero_batch(len(examples), steps)
        # The inputs are (steps, sequences, channels). Channel -2 is the delimiter, and -1 the prompt.
        batch.inputs[length, :, -2] = batch.inputs[due:, :, -1] = 1
        # Each symbol's channel gets 2 more below. This offset centres the code, so two symbols give ±1.
        batch.inputs[:length, :, :-2] = -2 / max(2, len(symbols))
        for sequence, (word, verdict, output) in enumerate(examples):
            batch.inputs[range(length), sequence, list(map(symbols.index, word))] += 2
            if self.goal == "verdict":
                batch.targets[due, sequence], batch.scored[due, sequence] = verdict == "reject", 1
            else:
                answer = range(due, due + len(output) + 1)
                # The last channel of the targets is the end marker.
                batch.targets[answer, sequence, [*map(alphabet.index, output), -1]] = 1
                batch.scored[answer, sequence] = 1
        return batch


def with_goal(task: MachineTask, goal: Goal | None) -> MachineTask:
    """The task with its goal settled: by default the verdict if that varies, and otherwise the output.

    For the output, `growth` is set to the least that covers every training example.
    """
    path = task.path
    # This raises if the longest words of training are over a limit.
    task.require(task.largest)
    if not task.machine.input_alphabet:
        raise TmnnError(f"{path} has no input symbols to make examples of", "name them in an `input:` header")
    examples = [e for found in task.training_examples.values() for alike in found.values() for e in alike]
    if not examples:
        raise TmnnError(f"{path} halted on no input that was tried, so there is nothing to learn from")
    decides = len({example.verdict for example in examples}) > 1
    if goal == "verdict" and not decides:
        raise TmnnError(f"every example has the verdict {quoted(examples[0].verdict)}", "use --learn output")
    if goal != "output" and decides:
        return task
    return replace(task, goal="output", growth=max(ceil(len(e.output) / (len(e.word) + 1)) for e in examples))
