"""The word that a machine calls for, worked out from its rules without the compiler's table of cases."""

from collections import defaultdict
from typing import Any

from tmnn.levels.cases import Box
from tmnn.levels.machine import Machine, Rule
from tmnn.levels.pda import Pda, PdaRule
from tmnn.targets.transformer.chores import chore, verdict_word
from tmnn.targets.transformer.words import Control, Notation, Word


class Wanted:
    """A box has a set of readable symbols for each column."""

    def __init__(self, machine: Machine | Pda, notation: Notation) -> None:
        self._machine, self._notation = machine, notation
        # Where a rule lists each column's read. Swapping a tape's two stacks is its own inverse.
        self._places = [notation.column_of(at) if notation.stacks else at for at in range(notation.columns)]

    def word(self, state: Control, box: Box) -> Word | int:
        """The word for every case in the box, or else a column on which it depends."""
        if state.task != "machine":
            column, table = chore(self._notation, self._machine, state)
            words = {table[symbol] for symbol in box[column]}
            return words.pop() if len(words) == 1 else column
        seen = [{symbol or self._machine.blank for symbol in read} for read in box]
        for rule in self._machine.rules_by_state[state.name]:
            reads = (rule.reads[place] for place in self._places)
            matches = [[each in read for each in symbols] for symbols, read in zip(seen, reads, strict=True)]
            if not all(map(any, matches)):
                continue
            if partly := [column for column, each in enumerate(matches) if not all(each)]:
                return partly[0]
            return self._on_stacks(rule, seen) if isinstance(rule, PdaRule) else _on_tapes(rule, seen)
        return verdict_word(self._notation, self._machine.verdict(state.name))

    def split(self, state: Control, box: Box, columns: list[int]) -> list[Box]:
        """Smaller boxes that cover it. Symbols that all rules treat alike stay together while they can."""
        rules = self._machine.rules_by_state[state.name] if state.task == "machine" else []
        for singly in (False, True):
            for column in columns:
                alike = defaultdict(set)
                for symbol in sorted(box[column]):
                    reads = (rule.reads[self._places[column]] for rule in rules)
                    kind = symbol if singly else tuple((symbol or self._machine.blank) in r for r in reads)
                    alike[kind].add(symbol)
                if len(alike) > 1:
                    return [(*box[:column], frozenset(part), *box[column + 1 :]) for part in alike.values()]
        return []

    def _on_stacks(self, rule: PdaRule, seen: list[set[str]]) -> Word | int:
        """The PDA's own step function is applied to stand-ins: each top is its column's number."""
        assert isinstance(self._machine, Pda)
        stacks: list[list[Any]] = [["below", column] for column in self._places]
        self._machine.apply(rule, stacks)
        changes, moves = [], ""
        for column, place in enumerate(self._places):
            _, top, above = (*stacks[place], None, None)[:3]
            changes.append((None if top == column else top, above))
            moves += "RSL"[len(stacks[place]) - 1]
        for item in (item for change in changes for item in change):
            if isinstance(item, int) and len(seen[item]) > 1:
                return item
        writes, pushes = (
            tuple(min(seen[item]) if isinstance(item, int) else item for item in items)
            for items in zip(*changes, strict=True)
        )
        following = Control("push", rule.next, pushes) if any(pushes) else Control("machine", rule.next)
        return Word("step", writes, moves, following)


def _on_tapes(rule: Rule, seen: list[set[str]]) -> Word | int:
    first, *others = rule.writes
    if first is None and len(seen[0]) > 1:
        return 0
    return Word("step", (first or min(seen[0]), *others), "".join(rule.moves), Control("machine", rule.next))
