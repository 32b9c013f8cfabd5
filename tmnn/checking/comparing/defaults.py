"""What kind of machine each side is, and so what to compare, and on which symbols, where the user is silent.

The files often leave that open. A Turing machine that ends in an accept state may decide a language or
compute a function, and a symbol that it writes may be part of its inputs or only a mark for its own use.
So these functions give every plausible choice, and a result stands only if it holds for all of them.

The *reference* is the machine that is taken to be right, and the *other* is compared with it. A machine is
None where it is a net whose rules cannot be read. Tape t is stacks 2t and 2t + 1, so the input lies on stack
1, with the head's cell on top. A machine has an `original` if its rules were translated from a finite or
pushdown automaton, a transducer, a regular expression or a grammar. A *drawn* automaton is one of those that
came as states and arrows, as from JFLAP. A *wildcard* is a read that matches every symbol but those that it
lists.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from string import ascii_lowercase

from tmnn.checking.comparing.judging import By
from tmnn.checking.explorer import short_words
from tmnn.machine.automaton import Example, Execution, Kind
from tmnn.machine.cases import Read
from tmnn.machine.foreign.one_way import deterministic_if_possible
from tmnn.machine.machine import AnyMachine, Machine, Pda
from tmnn.model.tapes import load_stacks

_WORDS_SAMPLED, _STEPS_SAMPLED = 300, 200

# The kinds that each kind includes. An NFA is no DPDA, although some DPDA has its language.
INCLUDED = {
    "dfa": {"dfa"},
    "nfa": {"dfa", "nfa"},
    "dpda": {"dfa", "dpda"},
    "pda": {"dfa", "nfa", "dpda", "pda"},
    "tm": {"dfa", "nfa", "dpda", "pda", "tm"},
}


def kind_of(machine: AnyMachine | None) -> Kind:
    """What its file says that it is, or else the weakest kind that has rules like these.

    A `Kind` is the name of a class of automata, and a clause that says why the machine is in no weaker one.
    """
    if machine is None:
        return Kind("tm", "its rules cannot be read from its weights")
    if machine.kind:
        return machine.kind
    if (stacks := own_stacks(machine)) is None:
        return Kind("tm", "it writes on a tape, moves back on it, or has several")
    if len(stacks) > 1:
        return Kind("tm", f"it has {len(stacks)} stacks beside its input")
    # A machine that is declared nondeterministic has no real choice unless rules overlap in a reachable
    # state.
    if machine.nondeterministic and deterministic_if_possible(machine).nondeterministic:
        if stacks:
            return Kind("pda", "it has a stack and a choice of rules")
        return Kind("nfa", "it has a choice of rules")
    return Kind("dpda", "it has a stack") if stacks else Kind("dfa")


def own_stacks(machine: AnyMachine) -> set[int] | None:
    """The numbers of the stacks that it looks at beside its input. A finite automaton has none.

    The result is None unless it only reads its input, once, from left to right. A Turing machine must also
    have a single tape.
    """
    if isinstance(machine, Machine):
        # A last move to the left is harmless, since nothing is read after it.
        looks_back = any("L" in rule.moves and machine.rules_by_state[rule.next] for rule in machine.rules)
        return None if looks_back or machine.tapes > 1 or written(machine) else set()
    return machine.own_stacks


def is_transducer(machine: AnyMachine | None) -> bool:
    """Whether it was drawn as a Mealy or Moore machine, which push their output on stack 0."""
    return bool(machine and machine.original and machine.original.form == "transducer")


def is_acceptor(machine: AnyMachine) -> bool:
    """Whether it accepts or rejects and writes no output, as a finite or pushdown automaton does."""
    return decides(machine) and not is_transducer(machine) and writes_no_output(machine)


def has_only_verdicts(machine: AnyMachine) -> bool:
    """Whether it has no output at all. A Turing machine's tape is an output even if it never writes."""
    if machine.original:
        return not is_transducer(machine)
    return isinstance(machine, Pda) and is_acceptor(machine)


def reads_unnamed(machine: AnyMachine | None) -> bool:
    """Whether a `*` of its author's, or an expression's `.` or `[^…]`, reads symbols that it does not name.

    In other drawn automata and in grammars, a wildcard only stands for a transition that reads nothing.
    """
    if machine is None or not machine.has_wildcard:
        return False
    # A regular expression has the kind "nfa", but is marked as no automaton.
    is_expression = machine.kind is not None and machine.kind.name == "nfa" and not machine.kind.is_automaton
    return is_expression or not machine.original


def symbols_read(machine: AnyMachine) -> tuple[str, ...]:
    """The only input symbols that it can read, or an empty tuple if a wildcard lets it read any.

    A pushdown automaton's wildcard is mostly a move that reads no input, so it does not count.
    """
    is_pushdown = isinstance(machine, Pda) and is_acceptor(machine)
    return machine.input_alphabet if is_pushdown or not reads_unnamed(machine) else ()


def writes_no_output(machine: AnyMachine) -> bool:
    """Whether it never writes on its first tape. For a PDA, that means no push on stack 0 or stack 1."""
    if isinstance(machine, Pda):
        return not any(effect.push for rule in machine.rules for effect in rule.effects[:2])
    return not written(machine)


def decides(machine: AnyMachine) -> bool:
    """Whether it names accept or reject states, so that a run ends in a verdict and does not just halt."""
    return machine.accept is not None or bool(machine.reject)


def readings(reference: AnyMachine, other: AnyMachine | None, tests: Sequence[Example]) -> list[By]:
    """The values of `--by` that the exercise may mean. There are two if the files leave it open.

    "output" compares whole tapes, and "jflap-output" only what lies from the head to the next blank.

    "verdict" compares only whether they accept, and "both" the verdicts and the whole tapes.
    """
    # Only a finite or pushdown automaton, a transducer, an expression or a grammar has an `original`.
    if reference.original:
        return ["output" if is_transducer(reference) else "verdict"]
    expects_verdicts = decides(reference) and any(test.verdict for test in tests)
    if any(test.output is not None for test in tests):
        return ["both" if expects_verdicts else "output"]
    if expects_verdicts or has_only_verdicts(reference):
        return ["verdict"]
    # A JFLAP Turing machine with no final state rejects everything, so only its tapes can be meant.
    if not (reference.accept or reference.reject):
        # If it changes nothing either, all that it does is to move its head.
        return ["output", "jflap-output"] if writes_no_output(reference) else ["output"]
    # A Turing machine that never writes may have been asked to. That matters if the other writes.
    if other and is_acceptor(reference) and writes_no_output(other):
        return ["verdict"]
    return ["verdict", "output"]


def input_symbols(
    reference: AnyMachine, other: AnyMachine | None, tests: Sequence[Example], offered: Iterable[str]
) -> tuple[set[str], set[str]]:
    """The symbols that inputs are surely made of, and further ones that may be marks instead.

    Where a wildcard leaves the alphabet open, the further ones include those `offered`.

    `shown` are the symbols of the examples, `ours` those that the reference reads, and `theirs` those that
    the other machine reads. A symbol that a machine writes may be a mark of its own, so reading it proves
    nothing.
    """
    # A drawn automaton declares nothing: its `input_symbols` are just those on its arrows.
    if reference.input_symbols is not None and not reference.original:
        return set(reference.input_symbols), set()
    # The blank counts if an example has it between other symbols, as one with two arguments may.
    examples = [reference.default_input, *(test.input for test in tests)]
    shown = set("".join(example.strip(reference.blank) for example in examples))
    ours = set(reference.input_alphabet)
    # A submission's own `input:` line must not narrow what it is tried on.
    undeclared = replace(other, input_symbols=None) if other and not other.original else other
    theirs = set(undeclared.input_alphabet) - {reference.blank} if undeclared else set()
    their_marks = written(other) if other and not other.original else set()
    # An acceptor or a translated automaton leaves no marks on its input, so all that it reads is surely
    # input.
    is_about_words = is_acceptor(reference) or reference.original
    if is_about_words:
        sure, possible = ours | shown | theirs - their_marks, theirs
    else:
        sure, possible = ours - written(reference) | shown, ours | theirs - their_marks
        # The start state's reads of stack 1 meet the input's first symbol, so a digit there is input.
        first_reads = [rule.stack_reads[1] for rule in reference.rules_by_state[reference.start]]
        digits = {symbol for symbol in ours if symbol.isdigit()}
        sure |= {digit for digit in digits if any(digit in read for read in first_reads)}
        # A rule of the start state that the machine's own marks never fire was written for an input.
        named = {symbol for read in first_reads if not read.wildcard for symbol in read.symbols}
        if not shown and (candidates := named & theirs - sure):
            sure |= candidates - _met_in_the_start_state(reference, sorted(sure))
    # `is_open` says that the reference's wildcard is meant for further input symbols. An expression's `.`
    # always is. A `*` beside rules for two or more symbols mostly means just the blank or one of those.
    is_open = reads_unnamed(reference) and (reference.original or len(sure) < 2)
    if is_open or (is_about_words and reads_unnamed(other)):
        # Inputs may have symbols that neither machine names. One symbol stands for those.
        possible = possible | set(offered) - {reference.blank}
        taken = {*reference.alphabet, *theirs, *possible}
        possible |= set([each for each in ascii_lowercase + "#§" if each not in taken][:1])
    return sure, possible - sure


def written(machine: AnyMachine) -> set[str]:
    """The symbols that it can write where it reads its input, other than by writing back the one read.

    A Turing machine's heads each keep to one tape, whereas a PDA may copy from any stack to the input's.
    """
    stacks = slice(None) if isinstance(machine, Pda) else slice(2)
    # A push is a symbol, as a string, or else a copy of some stack's top, which writes nothing new.
    return {
        item
        for rule in machine.rules
        for effect in rule.stack_effects[stacks]
        for item in effect.push
        # A rule that reads only this symbol from the input just writes it back.
        if isinstance(item, str) and rule.stack_reads[1] != Read.of(item)
    }


def _met_in_the_start_state(machine: AnyMachine, symbols: Sequence[str]) -> set[str]:
    """What comes under the head in the start state, on short inputs made of these symbols.

    The first cell is noted only if the machine comes back to it in that state. A nondeterministic machine is
    not run, and may meet any symbol.
    """
    if machine.nondeterministic:
        return set(machine.alphabet)
    met = set()
    # `short_words` yields all words up to this length, shortest first, and `islice` limits their number.
    for word in islice(short_words(symbols, _WORDS_SAMPLED), _WORDS_SAMPLED):
        # The word goes on tape 1, with the head on cell 0.
        run = Execution(machine, load_stacks({1: word}, 0, machine.tapes, machine.alphabet))
        while run.steps < _STEPS_SAMPLED and run.step():
            if run.state == machine.start:
                # `tops(1)` has the top symbol of each stack, and stack 1's is the head's cell.
                met.add(run.tops(1)[1])
    return met
