"""Where the proof leaves a case open, this looks for inputs that reach it.

They are only candidates, each of which is then run for real, so nothing here is trusted.

The machine runs on an input whose cells are unknown, each with a set of symbols that it may still be. A
set narrows only when its symbols send the machine different ways, so scanning a word does not multiply
the paths. The next path to extend is the one in the least visited cases, and then the nearest to an open one.
"""

import heapq
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from tmnn.checking.provable import OpenCase
from tmnn.clip.proof.cases import Case
from tmnn.clip.proof.functions import Function
from tmnn.clip.proof.induction import Gap, Induction
from tmnn.clip.proof.symbolic import body_slot, cell_slot
from tmnn.machine.automaton import Automaton
from tmnn.model.tapes import Configuration

_MOST_PATHS = 30_000
_MOST_CELLS = 2_000
_TRIES_FOR_A_GAP = 24
# Each stack is spelled out at least this far.
_DEPTH = 4
_INPUT_STACK = 1


class Unknown(NamedTuple):
    """A tape cell that depends on one cell of the input: it is that symbol, or else what `becomes` says."""

    cell: int
    becomes: Mapping[str, str]


Content = str | Unknown
# For each cell of the input so far, the symbols that it may be.
Options = tuple[tuple[str, ...], ...]


class Path(NamedTuple):
    """`cases` are those that the network may be in. The stacks have their tops last.

    `added` is how many cells have been spelled out at the bottom of each, which tells how far it has grown.
    """

    cases: tuple[Case, ...]
    stacks: tuple[tuple[Content, ...], ...]
    choices: Options
    steps: int
    added: tuple[int, ...]


class Search:
    def __init__(self, machine: Automaton[Any], induction: Induction, gaps: Sequence[Gap]) -> None:
        self._machine, self._held, self._chunks = machine, induction.held, induction.chunks
        self._cases = [case for case in induction.cases if isinstance(case, Case)]
        self._gaps = {gap.case: gap.where for gap in gaps if isinstance(gap.case, Case)}
        self._tries = Counter[Case]()
        self._distances = self._measure_distances()
        # The symbols that a user would type come first, and the blank last.
        self._symbols = tuple(dict.fromkeys([*machine.input_alphabet, *reversed(machine.alphabet)]))

    def candidates(self, on_work: Callable[[], None]) -> Iterator[tuple[str, int]]:
        """Inputs, each with the number of steps after which it should be in an open case."""
        loading, stacks = self._cases[0], 2 * self._machine.tapes
        start = self._spelled_out(Path(tuple(loading.successors), ((),) * stacks, (), 0, (0,) * stacks))
        yield from self._words(loading, start)
        order, visits = count(), Counter[tuple[Case, ...]]()
        queue = [((0, 0, next(order)), start)] if start.cases else []
        for _ in range(_MOST_PATHS):
            on_work()
            if not queue or not self._gaps:
                return
            path = heapq.heappop(queue)[1]
            for following in (yield from self._expand(path)):
                distances = [self._distances[case] for case in following.cases if case in self._distances]
                if distances and sum(map(len, following.stacks)) < _MOST_CELLS:
                    visits[following.cases] += 1
                    heapq.heappush(queue, ((visits[following.cases], min(distances), next(order)), following))

    def _expand(self, path: Path) -> Generator[tuple[str, int], None, list[Path]]:
        """Yield the inputs for any open case that the path is in, and return the paths a step further."""
        scanned: list[Any] = [stack[-1] for stack in self._machine.scanned(_tops(path))]
        undecided = {
            top.cell for top in scanned if isinstance(top, Unknown) and len(path.choices[top.cell]) > 1
        }
        # Try each symbol for one scanned input cell. If others are undecided too, they get their turn first.
        cell = min(undecided, default=None)
        options = {"": path} if cell is None else {s: _narrowed(path, cell, [s]) for s in path.choices[cell]}
        if len(undecided) > 1:
            return list(options.values())

        # Symbols stay on one path if they lead to the same cases and leave the other unknowns in one place.
        alike: dict[tuple[tuple[Case, ...], object], dict[str, list[list[Content]]]] = defaultdict(dict)
        for symbol, known in options.items():
            cases, tops = self._step(known)
            for case in cases:
                yield from self._words(case, known)
            if following := tuple(dict.fromkeys(each for case in cases for each in case.successors)):
                unknowns = tuple(
                    tuple(id(x) if isinstance(x, Unknown) else None for x in top) for top in tops
                )
                alike[following, unknowns][symbol] = tops
        return [self._merged(path, cell, following, results) for (following, _), results in alike.items()]

    def _step(self, path: Path) -> tuple[list[Case], list[list[Content]]]:
        """The cases that apply, and the stacks' tops after them. The scanned symbols must be settled."""
        machine, tops = self._machine, _tops(path)
        for stack in machine.scanned(tops):
            stack[-1] = _first_symbol(stack[-1], path.choices)
        reading = tuple(stack[-1] for stack in machine.scanned(tops))
        if rule := machine.rule_for(path.cases[0].state or "", reading):
            machine.apply(rule, tops)
        return [case for case in path.cases if case.rule is rule], tops

    def _merged(
        self,
        path: Path,
        cell: int | None,
        cases: tuple[Case, ...],
        results: Mapping[str, list[list[Content]]],
    ) -> Path:
        """One path for symbols of an input cell that differ only in what gets written."""

        def merge(*items: Any) -> Any:
            if cell is None or all(item == items[0] for item in items):
                return items[0]
            return Unknown(cell, dict(zip(results, items, strict=True)))

        by_stack = zip(path.stacks, zip(*results.values(), strict=True), strict=True)
        stacks = tuple((*stack[:-_DEPTH], *map(merge, *tops)) for stack, tops in by_stack)
        choices = path.choices if cell is None else _narrowed_choices(path.choices, cell, results)
        return self._spelled_out(Path(cases, stacks, choices, path.steps + 1, path.added))

    def _spelled_out(self, path: Path) -> Path:
        """Extend short stacks at the bottom: the input's with new unknown cells, the others with blanks."""
        stacks, choices, added = list(path.stacks), path.choices, list(path.added)
        for number in range(len(stacks)):
            while len(stacks[number]) < _DEPTH:
                below: Content = self._machine.blank
                if number == _INPUT_STACK:
                    below, choices = Unknown(len(choices), {}), (*choices, self._symbols)
                stacks[number] = (below, *stacks[number])
                added[number] += 1
        return path._replace(stacks=tuple(stacks), choices=choices, added=tuple(added))

    def _words(self, case: Case, path: Path) -> Iterator[tuple[str, int]]:
        """Yield inputs that follow the path into the open part of this case, if it has one."""
        if case not in self._gaps:
            return
        slots: dict[int, tuple[Content, ...]] = {}
        counts = {}
        for number, stack in enumerate(path.stacks):
            cut = len(stack) - (number in self._held and case.state is not None)
            slots[cell_slot(number)], slots[body_slot(number)] = stack[cut:], stack[:cut]
            for chunks in self._chunks[number : number + 1]:
                slots |= {pick: stack[: max(cut - depth, 0)] for depth, pick in enumerate(chunks.symbols)}
                counts[chunks.count] = (cut - path.added[number] - 1) % chunks.size
        if (choices := self._meeting(self._gaps[case], slots, counts, path.choices, set())) is None:
            return
        self._tries[case] += 1
        if self._tries[case] == _TRIES_FOR_A_GAP:
            del self._gaps[case]
            self._distances = self._measure_distances()
        # A fault may show only where the input goes on, or only where it ends.
        word = "".join(symbols[0] for symbols in choices)
        blank = self._machine.blank
        needed = max((cell + 1 for cell, symbols in enumerate(choices) if blank not in symbols), default=0)
        yield from ((each, path.steps) for each in (word[:needed], word[: needed + 1], word))

    def _meeting(
        self,
        where: Function,
        slots: dict[int, tuple[Content, ...]],
        counts: dict[int, int],
        choices: Options,
        failed: set[Function],
    ) -> Options | None:
        """Narrow the choices so that the slots lie in the mask. `counts` has the way of each count."""
        if not where.children or where in failed:
            return choices if where.low else None
        if where.slot in counts:
            return self._meeting(where.children[counts[where.slot]], slots, counts, choices, failed)
        *rest, top = slots[where.slot] or (self._machine.blank,)
        below = slots | {where.slot: tuple(rest)}
        options = [choices]
        if isinstance(top, Unknown):
            options = [_narrowed_choices(choices, top.cell, [symbol]) for symbol in choices[top.cell]]
        for narrowed in options:
            index = self._machine.alphabet.index(_first_symbol(top, narrowed))
            # A blank on the tape may be an empty stack in the net, whose way comes after the symbols'.
            for child in [where.children[index]] if index else where.children[:: len(self._machine.alphabet)]:
                if (found := self._meeting(child, below, counts, narrowed, failed)) is not None:
                    return found
        failed.add(where)
        return None

    def _measure_distances(self) -> dict[Case, int]:
        """How many steps lie between each case and the nearest open one."""
        leading_to = defaultdict(list)
        for case in self._cases:
            for successor in case.successors:
                leading_to[successor].append(case)
        distances, pending = dict.fromkeys(self._gaps, 0), deque(self._gaps)
        while pending:
            case = pending.popleft()
            for earlier in leading_to[case]:
                if earlier not in distances:
                    distances[earlier] = distances[case] + 1
                    pending.append(earlier)
        return distances


def example(machine: Automaton[Any], induction: Induction, case: Case, where: Function) -> OpenCase:
    """One way through the mask of a gap."""
    ways: dict[int, list[int]] = defaultdict(list)
    while where.children:
        ways[where.slot].append(way := next(way for way, child in enumerate(where.children) if child.high))
        where = where.children[way]
    for stack, chunks in enumerate(induction.chunks):
        depth = max((depth for depth, pick in enumerate(chunks.symbols, 1) if pick in ways), default=0)
        ways[body_slot(stack)] = [ways.get(pick, [0])[0] for pick in chunks.symbols[:depth]]
    symbols, stacks = (*machine.alphabet, machine.blank), []
    for stack in range(2 * machine.tapes):
        cell = (ways[cell_slot(stack)] or [0]) if stack in induction.held and case.state is not None else []
        stacks.append("".join(symbols[way] for way in cell + ways[body_slot(stack)]))
    return OpenCase(Configuration(case.state, tuple(stacks)), case.rule.span if case.rule else None)


def _tops(path: Path) -> list[list[Any]]:
    return [list(stack[-_DEPTH:]) for stack in path.stacks]


def _first_symbol(item: Content, choices: Options) -> str:
    return item if isinstance(item, str) else item.becomes.get(choices[item.cell][0], choices[item.cell][0])


def _narrowed(path: Path, cell: int, symbols: Iterable[str]) -> Path:
    return path._replace(choices=_narrowed_choices(path.choices, cell, symbols))


def _narrowed_choices(choices: Options, cell: int, symbols: Iterable[str]) -> Options:
    return (*choices[:cell], tuple(symbols), *choices[cell + 1 :])
