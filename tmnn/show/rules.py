"""A rule as its author wrote it: as a label in a picture or a page, or beside a step of a trace.

A finite automaton, pushdown automaton, transducer or grammar is translated into plain rules on stacks. The
machine then keeps what its author wrote as its `original`, and each rule keeps the author's transitions that
it helps to carry out as its `origins`. One of the author's steps may take several rules.
"""

from collections.abc import Iterator
from functools import cache

from tmnn.diagnostics import shorten
from tmnn.kernel.direct import Direct
from tmnn.machine.automaton import Original
from tmnn.machine.language.pda import write_sides
from tmnn.machine.language.words import write_reads, write_state, write_writes
from tmnn.machine.machine import AnyMachine, AnyRule, Rule
from tmnn.model.runs import Step, WrittenRule
from tmnn.model.tapes import Stacks

_LONGEST_PART = 200


def rule_text(rule: AnyRule, machine: AnyMachine, *, whole: bool = False) -> str:
    """The rule as a line of the machine's language. Unless it is to be `whole`, a very long part is cut."""
    reads, action = rule_sides(rule, machine)
    parts = write_state(rule.state), reads, "->", action, write_state(rule.next)
    return " ".join(part if whole else shorten(part, _LONGEST_PART) for part in parts)


def rule_sides(rule: AnyRule, machine: AnyMachine) -> tuple[str, str]:
    """The text of what a rule reads and of what it does. A `Rule` is a Turing machine's, not a PDA's."""
    if isinstance(rule, Rule):
        return write_reads(rule.reads), f"{write_writes(rule.writes)} {','.join(rule.moves)}"
    return write_sides(rule, machine.stacks)


def with_rules(steps: Iterator[Step], machine: AnyMachine, loaded: Stacks) -> Iterator[Step]:
    """The `steps` of a run that began on the stacks `loaded`, each with its `rule` and `parts` filled in.

    A net does not say which rule it takes. So the machine itself is put into each step's configuration and
    takes one step, to find that out. Where a net does not show its state, the machine instead runs from the
    start to that step. A nondeterministic machine follows a tape of guesses, and goes to the state `stuck`
    when the next guess picks no rule.
    """
    execution, stuck = Direct(machine).start(loaded), machine.guesses and machine.guesses.stuck
    text_of = cache(lambda rule: rule_text(rule, machine))
    for step in steps:
        if step.state is None:
            execution.seek(step.step, step.step)  # to this step's number, which is also the limit
        else:
            execution.place(step.state, step.stacks)
        # These are the plain rules that the step took, and the author's transitions that they carry out.
        rules, origins = execution.take_step()
        written = None
        # No rule is named for a step that halts or gets stuck, nor for one that an automaton's author never
        # wrote.
        if rules and not execution.halted and execution.state != stuck and (origins or not machine.original):
            text = "; ".join(origin.text for origin in origins) or text_of(rules[0])
            span = (origins or rules)[0].span
            written = WrittenRule(text, span.path, span.line, span.context) if span else WrittenRule(text)
        yield step._replace(
            rule=written, parts=_parts(machine.original, step.stacks, loaded[1], machine.blank)
        )


def _parts(original: Original | None, stacks: Stacks, word: str, blank: str) -> dict[str, str] | None:
    """A configuration in its author's terms, such as the unread `input`. It is None without an `original`.

    `word` is the whole input. As `machine/foreign/one_way.py` lays them out, stack 0 has a transducer's
    output, reversed, and stack 1 the unread input. Stack 3, which is `others[1]`, has a pushdown automaton's
    stack, or the part of a derivation that is not matched yet. `original.symbols` has the author's names for
    the characters that stand in for a grammar's variables.
    """
    if not original:
        return None
    left, unread, *others = (stack.rstrip(blank) for stack in stacks)
    if original.form == "grammar":
        symbols = word[: len(word) - len(unread)] + others[1]
        return {"derivation": " ".join(original.symbols.get(symbol, symbol) for symbol in symbols)}
    further = {"pushdown": {"stack": "".join(others[1:2])}, "transducer": {"output": left[::-1]}}
    return {"input": unread, **further.get(original.form, {})}
