"""Choosing the inputs on which two things are likely to differ, from a machine alone.

`check` and `compare` both use this, and it knows nothing of nets. It offers, in the order of use:

1. All short words.
2. A word for each rule that can be reached, found by symbolic execution.
3. Those words stretched, and long runs of one symbol.
4. A shrinker, for a word that shows a difference.

In symbolic execution, each cell of the input is a set of symbols. The machine moves such a cell about without
knowing more, until it is in a state whose rules tell the set's members apart. The run then forks, with a
smaller set on each path. So a path stands for all the inputs that the machine treats alike.

Work is counted in steps and not timed, so that the same machine always gets the same words.

Both kinds of machine are seen as stacks. Tape t is stacks 2t and 2t + 1, with the head's cell on top of the
second. A rule has a *read* for each stack, which is the set of tops that it matches, or ANY. The first rule
of a state that matches applies, or *fires*.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, combinations, groupby, product
from random import Random
from typing import Any, NamedTuple, TypeVar

from tmnn.machine.automaton import Automaton, BaseRule, grouped
from tmnn.machine.cases import ANY
from tmnn.model.advice import advice_stack
from tmnn.model.tapes import Verdict

T = TypeVar("T")
Symbols = frozenset[str]
# The words that have, in each cell, one of that cell's symbols.
Pattern = Sequence[Symbols]

_ADVICE_DIGITS = 100
# Copying a path costs about as much as this many steps. A million steps take about two seconds.
_STEPS_FOR_A_FORK = 4
_WORK_ON_SHORT_WORDS, _WORK_AFTER_A_NEW_RULE, _MOST_WORK = 30_000, 60_000, 3_000_000
_LONGEST_SHORT_WORD, _STEPS_FOR_A_PATH = 12, 1_000


class SymbolicEnd(NamedTuple):
    """`tape` is the first tape. It has a symbol, or the number of an input's cell, in each place."""

    verdict: Verdict
    tape: list[str | int]
    head: int


class _Fork(NamedTuple):
    """The parts of the set on top of a stack. On those in `continuing`, the machine does not stop at once."""

    stack: int
    parts: list[Symbols]
    continuing: list[Symbols]


class Explorer:
    """Symbolic execution of a deterministic machine of either kind. `work` counts the steps so far.

    `fired` has each rule that was used, as its state and its number there, with the step at which it first
    was. A stop counts as the rule None.
    """

    def __init__(self, machine: Automaton[Any]) -> None:
        """Index the rules' reads, so that a step needs only a few look-ups."""
        self._machine, self.work = machine, 0
        self.fired: dict[tuple[str, int | None], int] = {}
        self._reads = {
            state: [rule.stack_reads for rule in rules] for state, rules in machine.rules_by_state.items()
        }
        # For each state, the stacks whose tops its rules look at.
        self._watched = {
            state: [stack for stack in range(2 * machine.tapes) if any(each[stack] != ANY for each in reads)]
            for state, reads in self._reads.items()
        }
        # For a state and what is on top of those stacks, the rule that applies, a fork, or None for a stop.
        self._actions: dict[tuple[str, tuple[Iterable[str], ...]], BaseRule | _Fork | None] = {}

    def paths(
        self, pattern: Pattern, most_steps: int, random: Random | None = None
    ) -> Iterator[tuple[Pattern, SymbolicEnd | None]]:
        """Each path's inputs and its ending, which is None if it takes too long. With `random`, only one.

        The search is depth first. A pending path has its state, its stacks, its `cells` and its steps so far.
        The stacks hold symbols, and the numbers of the input's cells. `cells` has for each cell the set of
        symbols that it may still be. A path is stepped until it stops, reaches `most_steps` or forks, and a
        fork narrows one cell's set in each branch.
        """
        machine, size, actions, watched = self._machine, len(pattern), self._actions, self._watched
        pending = [(machine.start, self._loaded(size), list(pattern), 0)]
        while pending:
            state, stacks, cells, steps = pending.pop()
            # The steps before the fork are counted already, and the path's total is added below.
            self.work += _STEPS_FOR_A_FORK - steps
            while True:
                # A symbol is one character, so it serves as the set of just itself.
                seen = [top if isinstance(top := stacks[n][-1], str) else cells[top] for n in watched[state]]
                try:
                    action = actions[state, tuple(seen)]
                except KeyError:
                    action = actions[state, tuple(seen)] = self._action(state, seen, steps)
                if action is None or isinstance(action, _Fork) or steps == most_steps:
                    break
                machine.apply(action, stacks)
                state, steps = action.next, steps + 1
            self.work += steps
            if not isinstance(action, _Fork):
                # `action` is None if the machine has stopped, and a rule if the path was cut off.
                # The first tape is its left stack and then its right one reversed, with the head between
                # them.
                end = SymbolicEnd(machine.verdict(state), stacks[0] + stacks[1][::-1], len(stacks[0]))
                yield cells, None if action else end
                continue
            # `pending` is a stack, so the parts are reversed for the first to be followed first. The top of
            # the stack that forks is the number of the cell to narrow.
            for part in reversed(action.parts) if random is None else [_random_part(action, size, random)]:
                narrowed = cells.copy()
                narrowed[stacks[action.stack][-1]] = part
                pending.append((state, list(map(list.copy, stacks)), narrowed, steps))

    def _loaded(self, cells: int) -> list[list[Any]]:
        """The stacks, tops last, with an input of so many cells and with the first digits of any advice."""
        stacks: list[list[Any]] = [[self._machine.blank] for _ in range(2 * self._machine.tapes)]
        # The input lies on stack 1, the first tape's right stack, with its cell 0 on top.
        stacks[1] += reversed(range(cells))
        if advice := self._machine.advice:
            stacks[advice_stack(advice.tape)] += reversed(advice.digits[:_ADVICE_DIGITS])
        return stacks

    def _action(self, state: str, seen: Sequence[Iterable[str]], steps: int) -> BaseRule | _Fork | None:
        """What the machine does in this state: a rule, a fork, or None if no rule matches and it stops.

        `seen` has the symbols that may be on top of each stack that the state watches. The first rule that
        may match applies if it matches all of those. Otherwise the path forks, on a stack where it matches
        only some. A rule or a stop that is new is noted in `fired`, with `steps`.
        """
        tops, reads = dict(zip(self._watched[state], seen, strict=True)), self._reads[state]
        self.work += len(reads)
        may_match = [
            number
            for number, read in enumerate(reads)
            if all(any(map(read[stack].__contains__, symbols)) for stack, symbols in tops.items())
        ]
        first = may_match[0] if may_match else None
        for stack, symbols in tops.items():
            if first is not None and not all(map(reads[first][stack].__contains__, symbols)):
                return self._fork(state, may_match, stack, symbols)
        self.fired.setdefault((state, first), steps)
        return None if first is None else self._machine.rules_by_state[state][first]

    def _fork(self, state: str, may_match: list[int], stack: int, symbols: Iterable[str]) -> _Fork:
        """Split the `symbols` that may be on top of a stack into parts that the same rules read.

        `may_match` has the positions, among the state's rules, of those that are still in question.
        """
        rules, reads = self._machine.rules_by_state, self._reads[state]
        alike = grouped(sorted(symbols), lambda each: tuple(n for n in may_match if each in reads[n][stack]))
        parts = {readers: frozenset(part) for readers, part in alike.items()}
        # A part continues if one of the rules that read it leads to a state that has rules.
        continuing = [
            part for readers, part in parts.items() if any(rules[rules[state][n].next] for n in readers)
        ]
        return _Fork(stack, list(parts.values()), continuing)


def _random_part(fork: _Fork, length: int, random: Random) -> Symbols:
    """Pick the part of a fork to follow, mostly one on which the machine goes on.

    Most inputs make a machine stop early, and show little. So only 1 choice in `length` is made among all the
    parts, which is about one choice for a whole word of that length.
    """
    return random.choice(fork.continuing if fork.continuing and random.random() * length > 1 else fork.parts)


def short_words(symbols: Sequence[str], longest: int) -> Iterator[str]:
    """All words up to a length, the shortest first."""
    lengths = range(longest + 1 if symbols else 1)
    return map("".join, chain.from_iterable(product(symbols, repeat=length) for length in lengths))


def pattern_of(word: str) -> list[Symbols]:
    """The pattern that only this word fits."""
    return list(map(frozenset, word))


def neighbours(word: str, symbols: Symbols) -> Iterator[Pattern]:
    """The words one edit away: with any symbol inserted, or in place of a cell, or with a cell removed."""
    cells, unknown = pattern_of(word), [symbols] if symbols else []
    for at in reversed(range(len(word) + 1)):
        before, after = cells[:at], cells[at:]
        yield from (before + unknown + after, before + unknown + after[1:], before + after[1:])


def edits_of(promising: list[str], symbols: Symbols) -> Iterator[Pattern]:
    """The neighbours of each word that has fired a new rule. The caller adds to that list as they are tried.

    Such a word has probably come near another rule. The newest comes first, so a rule behind a chain of 14
    letters is reached a letter at a time.
    """
    done = set()
    while promising:
        if (word := promising.pop()) not in done:
            done.add(word)
            yield from neighbours(word, symbols)


def rule_words(
    machine: Automaton[Any], symbols: Sequence[str], seeds: Iterable[str] = ()
) -> Iterator[tuple[BaseRule, str, int]]:
    """Each rule that is found to be reachable, with a word that fires it and the step at which it does.

    Whether a rule can be reached is undecidable, so the search ends once it has gone a while without finding
    a new one. `seeds` are words that are known to take the machine far, such as those of its tests.
    """
    explorer, anything = Explorer(machine), frozenset(symbols)
    # The words that fired a new rule, and whose neighbours are still to be tried.
    promising: list[str] = []
    # These count the rules not fired yet, the entries of `explorer.fired` dealt with, and the work allowed.
    unfired, reported, give_up_at = len(machine.rules), 0, _WORK_ON_SHORT_WORDS

    def follow(patterns: Iterable[Pattern]) -> Iterator[tuple[BaseRule, str, int]]:
        """Explore each pattern, and yield each rule that fires for the first time, until work runs out.

        `explorer.fired` keeps its order, so the entries after the first `reported` are the new ones. The word
        for a path takes the least symbol of each cell.
        """
        nonlocal unfired, reported, give_up_at
        for pattern in patterns:
            # The steps allowed are quadratic, enough for a machine that sweeps its tape a few times for each
            # symbol.
            for cells, _ in explorer.paths(pattern, _STEPS_FOR_A_PATH + 8 * len(pattern) ** 2):
                if len(explorer.fired) > reported:
                    promising.append(word := "".join(map(min, cells)))
                    for (state, number), step in list(explorer.fired.items())[reported:]:
                        if number is not None:
                            unfired -= 1
                            yield machine.rules_by_state[state][number], word, step
                    reported, give_up_at = len(explorer.fired), explorer.work + _WORK_AFTER_A_NEW_RULE
                if not unfired or explorer.work > min(give_up_at, _MOST_WORK):
                    return

    # First come all short words, then the seeds, and then edits of the words that fired a new rule.
    yield from follow([anything] * length for length in range(_LONGEST_SHORT_WORD + 1 if symbols else 1))
    for patterns in (map(pattern_of, seeds), edits_of(promising, anything)):
        give_up_at = explorer.work + _WORK_AFTER_A_NEW_RULE
        yield from follow(patterns if unfired else ())


def stretched(word: str, more: int) -> str:
    """Each run of equal symbols grows by as much, so that `abc` gives `aabbcc`, and so on."""
    return "".join(symbol * (len(list(run)) + more) for symbol, run in groupby(word))


def long_words(
    machine: Automaton[Any], symbols: Sequence[str], length: int, seeds: Iterable[str], random: Random
) -> Iterator[str]:
    """Words of one length: one that keeps the machine going, a seed stretched, and a run of each symbol.

    The first comes from a random path. `seeds` are words that are known to take the machine far.
    """
    # This follows one random path, for at most 4 steps a symbol. Any choice still open is then made at
    # random.
    for cells, _ in Explorer(machine).paths([frozenset(symbols)] * length, 4 * length, random):
        yield "".join(random.choice(sorted(cell)) for cell in cells)
    # A word with few different symbols is mostly malformed, so the seed with the most is taken.
    if seed := max(seeds, key=lambda word: len(set(word)), default=""):
        runs = len(list(groupby(seed)))
        yield stretched(seed, max(length - len(seed), 0) // runs).ljust(length, seed[-1])[:length]
    yield from (symbol * length for symbol in reversed(symbols))


def shrink(word: str, found: T, difference_on: Callable[[str], T | None], may_go_on: Callable[[], bool]) -> T:
    """Shorten a word, on which this difference was `found`, for as long as the shorter one has one too.

    It gives the difference on the shortest word reached. The shortenings start afresh after each success, and
    the search ends when they run out or `may_go_on` says no.
    """
    tried = {word}
    candidates = _shortenings(word)
    while may_go_on() and (shorter := next(candidates, None)) is not None:
        if shorter not in tried:
            tried.add(shorter)
            if (difference := difference_on(shorter)) is not None:
                found, candidates = difference, _shortenings(shorter)
    return found


def _shortenings(word: str) -> Iterator[str]:
    """Shorter words to try, the boldest cuts first.

    They are the word without one of its ends, without a piece from within, without one cell of each run of
    equal symbols, and without any two cells. The last two keep counts balanced, as from `aabb` to `ab`.
    """
    # The sizes of what is cut are the word's length, half of that, and so on down to 1.
    sizes = [len(word) >> halvings for halvings in range(len(word).bit_length())]
    for size in sizes:
        yield from (word[:-size], word[size:])
    for size in sizes:
        yield from (word[:start] + word[start + size :] for start in range(0, len(word), size))
    yield stretched(word, -1)
    for first, second in combinations(range(len(word)), 2):
        yield word[:first] + word[first + 1 : second] + word[second + 1 :]
