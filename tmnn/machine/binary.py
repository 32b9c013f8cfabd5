"""The automaton of Siegelmann and Sontag's paper has stacks of bits, and does one operation on each a step.

Here a state looks at no more than one stack, and an empty stack reads as 0.

A PDA becomes a binary automaton: each symbol becomes a block of bits, and each step a short routine.

A routine first finds the rule. It reads a stack by moving the top block, a bit at a time, onto the other
half of the same tape, and branches on the bits; it remembers only which rules are still possible. Then it
carries out that rule's effects. States that would do the same from there on are one state.

The `classic` construction compiles this automaton, and `to_bits` gives it as a PDA that can be printed and
run. The blank is all zeros, so wherever that PDA reads 0 it also reads the empty stack.

Stacks 2t and 2t + 1 are the left and right halves of tape t, and each is the other's *partner*. A symbol
*crosses* when it moves from the top of a stack to the top of its partner, as when a head moves. A *case* is a
part of a rule that overlaps no other (`translations.RuleCase`): for each stack it has a set of symbols in
`reads`, and an `Effect` in `effects`. An effect pushes symbols, or `Top(stack)`, that stack's old top.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Literal, NamedTuple

from tmnn import limits
from tmnn.machine.automaton import KEEP, POP, Effect, Example, Top
from tmnn.machine.cases import ANY, Read
from tmnn.machine.machine import Pda, PdaRule
from tmnn.machine.translations import RuleCase, disjoint_cases
from tmnn.model.tapes import is_left, partner, unique_names

Operation = Literal["push0", "push1", "pop"]


class Branch(NamedTuple):
    """What to do to some stacks, by number, and the state that follows."""

    operations: tuple[tuple[int, Operation], ...]
    next: int


class State(NamedTuple):
    """Takes `branches[top bit of the stack that it reads]`, or its one branch if it reads none.

    A state with no branches halts.
    """

    name: str
    reads: int | None
    branches: tuple[Branch, ...]


@dataclass(frozen=True)
class BinaryAutomaton:
    """`entries` and `halts` give, for states of the PDA, where its step begins and where it has stopped.

    From an entry to the next entry or a halt takes at most `longest_step` steps.
    """

    states: tuple[State, ...]
    start: int
    entries: Mapping[str, int]
    halts: Mapping[str, int]
    longest_step: int


_PUSH: tuple[Operation, Operation] = ("push0", "push1")

_EFFECTS = {"push0": Effect(push=("0",)), "push1": Effect(push=("1",)), "pop": POP}
_READS = Read.of("0_"), Read.of("1")


class Drop(NamedTuple):
    """Pop the top symbol of this stack."""

    stack: int


class Push(NamedTuple):
    stack: int
    symbol: str


class Cross(NamedTuple):
    """Move the top symbol of this stack to its partner."""

    stack: int


SymbolAction = Drop | Push | Cross


def binary_codes(alphabet: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """Each symbol's place, in binary. The blank is all zeros, which is what an empty stack reads as."""
    width = max(1, (len(alphabet) - 1).bit_length())
    return {symbol: tuple(map(int, f"{place:0{width}b}")) for place, symbol in enumerate(alphabet)}


def bits_on(stack: int, code: tuple[int, ...]) -> tuple[int, ...]:
    """A symbol's bits as they lie on this stack, top first.

    A left stack has its top at the right end, so the bits are reversed there, and the tape reads left to
    right.
    """
    return code[::-1] if is_left(stack) else code


def to_binary(pda: Pda) -> BinaryAutomaton:
    return _Assembler(pda).automaton()


class _Assembler:
    """Routines are built from their ends: a method is given the state that follows, and returns the first."""

    def __init__(self, pda: Pda) -> None:
        self.pda = pda
        self.codes = binary_codes(pda.alphabet)
        self.width = len(self.codes[pda.blank])
        # State i of the PDA begins its step in binary state i, and `halts` has the one where it stops.
        self.entries = {state: number for number, state in enumerate(pda.states)}
        self.halts: dict[str, int] = {}
        # The entries are placeholders until `automaton` has built their routines.
        self.states = [State(state, None, ()) for state in pda.states]
        self.steps_left = [0] * len(self.states)  # from each state to the end of its routine, at most
        # `known` has the number of each state, by the stack that it reads and its branches. `decisions`
        # caches `_decide`, by its arguments, for the present routine.
        self.known: dict[tuple[int | None, tuple[Branch, ...]], int] = {}
        self.decisions: dict[tuple[tuple[RuleCase, ...], int, int | None], int] = {}
        self.current = pda.start  # the state whose routine is being built
        self.added = 0  # how many states that routine has so far

    def automaton(self) -> BinaryAutomaton:
        """Build a routine for each state of the PDA, and note how long the longest takes."""
        longest = 1
        for state, cases in disjoint_cases(self.pda).items():
            self.current, self.added = state, 0
            self.decisions.clear()
            routine = self._decide(tuple(cases), 0, None)
            longest = max(longest, self.steps_left[routine])
            # An entry needs a number before its routine exists, so it is a copy of the routine's first state.
            _, reads, branches = self.states[routine]
            # A routine that is only a halt or another entry is not copied. The entry takes one step to it.
            if not self.steps_left[routine]:
                reads, branches = None, (Branch((), routine),)
            self.states[self.entries[state]] = State(state, reads, branches)
        start = self.entries[self.pda.start]
        return BinaryAutomaton(tuple(self.states), start, self.entries, self.halts, longest)

    def _decide(self, cases: tuple[RuleCase, ...], first: int, crossed: int | None) -> int:
        """The state that reads on from stack `first`, until one of these cases is left, and carries it out.

        The cases are those that match what has been read so far. To cross a symbol is to move it to the other
        stack of its tape, the partner.

        `crossed` is the stack read last. Its top still lies on its partner, as the rule may want it there.
        """
        if (cases, first, crossed) not in self.decisions:
            restore: list[SymbolAction] = [] if crossed is None else [Cross(partner(crossed))]
            later = range(first, len(self.pda.stacks))
            stack = next((s for s in later if any(self._must_read(case, s) for case in cases)), None)
            # Another stack must be read, or else one case is left to carry out, or none, and the PDA stops.
            if stack is not None:
                routine = self._perform(restore, self._read(cases, stack, self.pda.alphabet, 0))
            elif cases:
                (case,) = cases
                actions = _simplified([*restore, *_actions(case.effects)])
                routine = self._perform(actions, self.entries[case.next])
            else:
                routine = self._perform(restore, self._halt())
            self.decisions[cases, first, crossed] = routine
        return self.decisions[cases, first, crossed]

    def _must_read(self, case: RuleCase, stack: int) -> bool:
        """Whether the stack's top must be known: the case tests it, or copies it other than by crossing."""
        return len(case.reads[stack]) < len(self.codes) or _must_remember(case.effects, stack)

    def _read(self, cases: tuple[RuleCase, ...], stack: int, symbols: Sequence[str], bit: int) -> int:
        """The state that moves the rest of a stack's top symbol to its partner, and so learns which it is.

        The first `bit` bits of the symbol have been moved already, and `symbols` are those that begin so.
        """
        if bit == self.width:
            (symbol,) = symbols
            matching = (_with_known_top(case, stack, symbol) for case in cases if symbol in case.reads[stack])
            return self._decide(tuple(matching), stack + 1, stack)
        outcomes = []
        for value in (0, 1):
            if half := [symbol for symbol in symbols if bits_on(stack, self.codes[symbol])[bit] == value]:
                outcomes.append(self._read(cases, stack, half, bit + 1))
        # If only one value of the bit is possible, both branches lead to its outcome.
        return self._cross_bit(stack, outcomes[0], outcomes[-1])

    def _perform(self, actions: list[SymbolAction], then: int) -> int:
        """The state that does these actions in order, and goes on to the state `then`.

        The states are made from the last to the first. Drops and pushes on different stacks share steps.
        """
        actions = list(actions)
        while actions:
            if isinstance(actions[-1], Cross):
                stack = actions.pop().stack
                for _ in range(self.width):
                    then = self._cross_bit(stack, then, then)
                continue
            # Take the drops and pushes since the last cross, and list each stack's operations, last first.
            backwards: dict[int, list[tuple[int, Operation]]] = {}
            while actions and not isinstance(actions[-1], Cross):
                action = actions.pop()
                backwards.setdefault(action.stack, []).extend(self._operations_backwards(action))
            for together in zip_longest(*backwards.values()):
                then = self._state(None, (Branch(tuple(sorted(filter(None, together))), then),))
        return then

    def _operations_backwards(self, action: SymbolAction) -> list[tuple[int, Operation]]:
        """The operations on bits that make up a push or a drop, the last first.

        `bits_on` lists the top bit first, and that is the one pushed last.
        """
        if isinstance(action, Push):
            return [(action.stack, _PUSH[bit]) for bit in bits_on(action.stack, self.codes[action.symbol])]
        return [(action.stack, "pop")] * self.width

    def _cross_bit(self, stack: int, if_zero: int, if_one: int) -> int:
        """The state that moves a stack's top bit to its partner, and goes on by what that bit was."""
        zero = Branch(((stack, "pop"), (partner(stack), "push0")), if_zero)
        one = Branch(((stack, "pop"), (partner(stack), "push1")), if_one)
        return self._state(stack, (zero, one))

    def _state(self, reads: int | None, branches: tuple[Branch, ...]) -> int:
        """The number of the state with these branches, which is added unless an equal one exists."""
        if (reads, branches) not in self.known:
            self.added += 1
            steps_left = 1 + max(self.steps_left[branch.next] for branch in branches)
            state = State(f"{self.current}.{self.added}", reads, branches)
            self.known[reads, branches] = self._add(state, steps_left)
        return self.known[reads, branches]

    def _halt(self) -> int:
        """The number of the state in which the present routine stops."""
        if self.current not in self.halts:
            self.halts[self.current] = self._add(State(f"{self.current}.stop", None, ()), 0)
        return self.halts[self.current]

    def _add(self, state: State, steps_left: int) -> int:
        """Append a state, which is at most `steps_left` steps from its routine's end, and give its number."""
        # The `classic` net that is compiled from this has four layers, with a neuron for the state in each.
        limits.NEURONS.enforce(4 * len(self.states))
        self.states.append(state)
        self.steps_left.append(steps_left)
        return len(self.states) - 1


def crosses(effects: tuple[Effect, ...], stack: int) -> bool:
    """Whether these effects, one for each stack, just move this stack's top onto its partner.

    The stack must only pop, and its old top must be pushed just once, as the last push on the partner.
    """
    uses = sum(effect.push.count(Top(stack)) for effect in effects)
    ours, theirs = effects[stack], effects[partner(stack)]
    return uses == 1 and ours == Effect(pop=True) and theirs.push[-1:] == (Top(stack),)


def _must_remember(effects: tuple[Effect, ...], stack: int) -> bool:
    """Whether this stack's top is pushed somewhere other than by crossing.

    Crossing moves the bits without knowing them. Any other copy needs a branch for each symbol.
    """
    return any(Top(stack) in effect.push for effect in effects) and not crosses(effects, stack)


def _with_known_top(case: RuleCase, stack: int, symbol: str) -> RuleCase:
    """The case, given that `symbol` is on top of this stack: it pushes that symbol in place of `Top(stack)`.

    A top that only crosses is left as it is, so that all symbols can share the states that follow.
    """
    if not _must_remember(case.effects, stack):
        return case
    known: dict[str | Top, str] = {Top(stack): symbol}
    effects = (Effect(pop, tuple(known.get(item, item) for item in push)) for pop, push in case.effects)
    return replace(case, effects=tuple(effects))


def _actions(effects: tuple[Effect, ...]) -> Iterator[SymbolAction]:
    """The drops, pushes and crosses that carry out these effects, of which there is one for each stack.

    Any `Top` that the effects still push must be one that `crosses`: `_with_known_top` has replaced the
    others by symbols. The pop and the push of such a top together become one `Cross`.

    Later stacks go first, so that the stack read last is acted on early, where `_simplified` can save a trip.
    """
    for stack, (pop, push) in reversed(list(enumerate(effects))):
        if pop and not crosses(effects, stack):
            yield Drop(stack)
        for item in push:
            yield Push(stack, item) if isinstance(item, str) else Cross(item.stack)


def _simplified(actions: list[SymbolAction]) -> list[SymbolAction]:
    """The same actions, without a needless trip at their start.

    The first action may carry a symbol that was just read back to its own stack. If the second drops it, it
    is dropped where it lies instead. If the second carries it over again, both are left out.
    """
    match actions:
        case [Cross(source), Drop(stack), *rest] if stack == partner(source):
            return [Drop(source), *rest]
        case [Cross(source), Cross(stack), *rest] if stack == partner(source):
            return rest
    return actions


def bit_codes(pda: Pda) -> dict[str, str]:
    """Each symbol's block of bits, as a text of 0s and 1s."""
    return {symbol: "".join(map(str, code)) for symbol, code in binary_codes(pda.alphabet).items()}


def to_bits(pda: Pda) -> Pda:
    """The binary automaton as a PDA with `bits`, whose tapes have a block of bits for each symbol.

    It keeps the machine's tests of a verdict. Those of an output are left out, since blanks now show as
    zeros.
    """
    automaton, codes = to_binary(pda), bit_codes(pda)
    names, reached = unique_names(state.name for state in automaton.states), _reachable(automaton)
    rules = [rule for number in reached for rule in _rules(automaton, number, names, len(pda.stacks))]
    # A symbol is read by carrying it over to the tape's other stack, which may have had no name so far.
    stacks = [
        name if name or not any(rule.effects[stack] != KEEP for rule in rules) else _new_name(pda, stack)
        for stack, name in enumerate(pda.stacks)
    ]
    # Each halt that can be reached has the verdict of the PDA's state that stops there.
    verdicts = {names[halt]: pda.verdict(state) for state, halt in automaton.halts.items() if halt in reached}

    def stops(verdict: str) -> frozenset[str]:
        return frozenset(state for state in verdicts if verdicts[state] == verdict)

    def spelled(word: str) -> str:
        return "".join(map(codes.__getitem__, word))

    # The result has neither advice nor a tape of guesses, so tests that rely on those are left out too.
    tests = [test for test in pda.tests if test.verdict and not (pda.advice or pda.guesses)]
    return Pda(
        bits=True,
        rules=tuple(rules),
        start=names[automaton.start],
        stacks=tuple(stacks),
        tapes=pda.tapes,
        name=pda.name,
        accept=None if pda.accept is None else stops("accept"),
        reject=stops("reject"),
        # If the head starts past the input, the blanks before it are spelled out too, as zeros.
        default_input=spelled(pda.default_input.ljust(pda.default_head, pda.blank)),
        default_head=pda.default_head * len(codes[pda.blank]),
        tests=tuple(Example(spelled(test.input), verdict=test.verdict) for test in tests),
    )


def _reachable(automaton: BinaryAutomaton) -> Collection[int]:
    """The reachable states, depth first, so that those of a routine stand together in running order."""
    found: dict[int, None] = {}
    # `pending` has a stack of states to visit for each routine. An entry begins another routine.
    entries, pending = set(automaton.entries.values()), [[automaton.start]]
    for routine in pending:
        while routine:
            if (number := routine.pop()) not in found:
                found[number] = None
                following = [branch.next for branch in automaton.states[number].branches]
                routine += [state for state in reversed(following) if state not in entries]
                pending += [[state] for state in following if state in entries]
    return found


def _rules(automaton: BinaryAutomaton, number: int, names: tuple[str, ...], stacks: int) -> Iterator[PdaRule]:
    """The rules of the state with this number, one for each branch.

    `names` has each state's name, and `stacks` is a count. The two `_READS` go with the branches for 0 and 1.
    A state that reads no stack ignores them.
    """
    _, stack_read, branches = automaton.states[number]
    for read, (operations, following) in zip(_READS, branches, strict=False):
        effects = {stack: _EFFECTS[operation] for stack, operation in operations}
        yield PdaRule(
            state=names[number],
            reads=tuple(read if stack == stack_read else ANY for stack in range(stacks)),
            effects=tuple(effects.get(stack, KEEP) for stack in range(stacks)),
            next=names[following],
        )


def _new_name(pda: Pda, stack: int) -> str:
    """A name for an unnamed stack that no other stack has."""
    return unique_names([*filter(None, pda.stacks), pda.stack_name(stack)])[-1]
