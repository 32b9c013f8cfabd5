"""What a Turing machine and a PDA have in common: states, an alphabet, rules in order, and tests.

Both kinds work on stacks. Tape t, counted from 0, is stack 2t, which lies left of the head, and stack 2t + 1,
which begins with the head's cell. So the input starts on stack 1. A *column* is a stack whose top the rules
read, a *case* is one symbol for each column, and a *box* is a set of symbols for each (see `cases.py`).

A transition that reads or pushes a whole string is *lowered* to a chain of rules through added *inner*
states. The whole chain counts as one of the *author's steps* (see `model/lowering.py`).

*Advice* is a read-only tape of digits that is the same for every input. *Guesses* are a last tape whose
symbols choose among the rules of a nondeterministic machine (see `translations.to_guessing`).
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

from tmnn import limits
from tmnn.diagnostics import Diagnostic, Span, TmnnError, quoted
from tmnn.machine.cases import Box, Read, box_of, first_match_boxes
from tmnn.model.advice import Advice, advice_stack, require_digits, with_advice_counted, with_digits
from tmnn.model.lowering import Lowering
from tmnn.model.runs import GuessTape, Run, Step
from tmnn.model.tapes import Configuration, Result, Stacks, Stop, Verdict, is_symbol, require_unreserved

Form = Literal["finite", "pushdown", "transducer", "grammar"]

_DEPTH_SHOWN = 128
_MOST_REMEMBERED = 200_000


class Top(NamedTuple):
    """The symbol on top of this stack before the step."""

    stack: int


class Effect(NamedTuple):
    """What a rule does to one stack: it pops the top if `pop` is set, and then pushes `push` in order."""

    pop: bool = False
    push: tuple[str | Top, ...] = ()

    @property
    def growth(self) -> int:
        return len(self.push) - self.pop


KEEP = Effect()
POP = Effect(pop=True)


class Origin(NamedTuple):
    """A transition as its author wrote it. Its `text` is the label together with the states.

    One rule may stand for several transitions that read different symbols. Each then has its `symbol`, and is
    the one taken only when the input shows that symbol.
    """

    state: str
    next: str
    label: str
    text: str
    span: Span | None = None
    symbol: str = ""


@dataclass(frozen=True, kw_only=True)
class BaseRule(ABC):
    """A rule of either kind of machine. `reads` has an entry for each tape, or for each stack of a PDA.

    Tape t is stacks 2t and 2t + 1, so `stack_reads` and `stack_effects` describe both kinds in one way.
    A rule that was lowered from something else has the `origins` that it carries out, or helps to.
    """

    state: str
    reads: tuple[Read, ...]
    next: str
    span: Span | None = field(default=None, compare=False, repr=False)
    next_span: Span | None = field(default=None, compare=False, repr=False)
    origins: tuple[Origin, ...] = field(default=(), compare=False, repr=False)

    @property
    @abstractmethod
    def stack_reads(self) -> tuple[Read, ...]:
        """What must lie on top of each stack for the rule to match."""

    @property
    @abstractmethod
    def stack_effects(self) -> tuple[Effect, ...]:
        """What the rule does to each stack."""

    @abstractmethod
    def written(self) -> Iterable[str]:
        """The symbols that the rule names for writing."""

    def symbols(self) -> set[str]:
        """The symbols that the rule names, for reading or for writing."""
        return set(self.written()).union(*[read.symbols for read in self.reads])

    @property
    def has_wildcard(self) -> bool:
        return any(read.wildcard for read in self.reads)


@dataclass(frozen=True)
class Example:
    """A `test` line: it expects either an output or a verdict."""

    input: str
    output: str | None = None
    verdict: Literal["accept", "reject"] | None = None
    span: Span | None = field(default=None, compare=False, repr=False)


class Kind(NamedTuple):
    """The class of automata that a machine belongs to, and a clause that says why it is in no weaker one."""

    name: Literal["dfa", "nfa", "dpda", "pda", "tm"]
    reason: str = ""
    # An expression or a grammar is run as an automaton of the class, but its author wrote none.
    is_automaton: bool = True


class Original(NamedTuple):
    """The automaton that a machine's rules were lowered from. `states` has their texts, the start's first.

    `key` says how to read a transition's label. `symbols` has the author's names for stand-ins on the stack.
    `sets` has the author's states in each state that stands for several at once.
    """

    form: Form
    states: Mapping[str, str]
    transitions: tuple[Origin, ...]
    accept: frozenset[str]
    key: str
    notes: tuple[str, ...] = ()
    symbols: Mapping[str, str] = {}
    sets: Mapping[str, list[str]] = {}


R = TypeVar("R", bound=BaseRule)
T = TypeVar("T")
Node = TypeVar("Node", bound=Hashable)


@dataclass(frozen=True, kw_only=True)
class Automaton(ABC, Generic[R]):
    """Valid once built. Where several rules match, the first applies, or if it is `nondeterministic` all do.

    Such a machine cannot be run as it is. `to_guessing` makes one of it that has `guesses`.

    `accept` is None for a machine that decides nothing. `input_symbols` is None unless declared, and
    `extra_symbols` are further members of the alphabet. An `open_alphabet` takes in whatever an input holds.
    `reserved` characters mean something else in an input where the machine was written, and each has a hint.
    `remarks` are for a user whose run stops in some state. `notes` say how the reader settled what the file
    leaves open, and `warnings` are the likely mistakes that it noticed.
    Where the rules are a translation of the file's automaton, `original` is that automaton, and `kind` its
    class. `lowering` tells the author's states from those that were added. `positions` are where the author
    drew them, as x + yi, with y growing downwards.
    """

    # The format, among tmnn's own, in which this kind of machine is written.
    language: ClassVar[str]

    rules: tuple[R, ...] = field(repr=False)
    start: str
    tapes: int = 1
    blank: str = "_"
    name: str | None = None
    accept: frozenset[str] | None = None
    reject: frozenset[str] = frozenset()
    input_symbols: frozenset[str] | None = None
    extra_symbols: frozenset[str] = frozenset()
    default_input: str = ""
    default_head: int = 0
    advice: Advice | None = None
    nondeterministic: bool = False
    guesses: GuessTape | None = None
    lowering: Lowering = field(default=Lowering(), compare=False, repr=False)
    original: Original | None = field(default=None, compare=False, repr=False)
    positions: Mapping[str, complex] = field(default_factory=dict, compare=False, repr=False)
    kind: Kind | None = field(default=None, compare=False, repr=False)
    tests: tuple[Example, ...] = field(default=(), repr=False)
    open_alphabet: bool = field(default=False, compare=False, repr=False)
    reserved: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    remarks: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    notes: tuple[str, ...] = field(default=(), compare=False, repr=False)
    warnings: tuple[Diagnostic, ...] = field(default=(), compare=False, repr=False)
    # Whether the stacks hold only 0 and 1, with the blank for an empty stack. Only a PDA can have this.
    bits: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        """Raise if the machine is past a limit, has a bad symbol, or has settings that conflict."""
        limits.RULES.enforce(len(self.rules))
        limits.TAPES.enforce(self.tapes)
        limits.SYMBOLS.enforce(len(self.alphabet))
        limits.INPUT_SYMBOLS.enforce(self.default_head)
        for symbol in self.alphabet:
            if not is_symbol(symbol):
                raise TmnnError(f"{quoted(symbol)} cannot be a symbol", "use one character, not a line end")
        if both := sorted((self.accept or frozenset()) & self.reject):
            raise TmnnError(f"state {quoted(both[0])} both accepts and rejects")
        if self.advice:
            self._validate(self.advice)
        if self.nondeterministic and self.accept is None:
            hint = "it is run by searching for a path that accepts, so add an `accept:` header"
            raise TmnnError("a nondeterministic machine needs accept states", hint)
        if self.nondeterministic and self.advice:
            raise TmnnError("a nondeterministic machine cannot have advice", "give it as a plain tape")

    def _validate(self, advice: Advice) -> None:
        """Raise unless the advice lies on a further tape, which every rule only reads, from left to right.

        `advice.tape` counts from 1, as the user does, but `only_reads_on` counts from 0.
        """
        if not 2 <= advice.tape <= self.tapes:
            hint = "it must be one of the tapes after the first"
            raise TmnnError(f"tape {advice.tape} cannot hold advice", hint)
        require_digits(advice.digits, self.alphabet)
        if rules := [rule for rule in self.rules if not self.only_reads_on(rule, advice.tape - 1)]:
            message = "this rule changes the advice tape, or moves back on it"
            hint = "advice is read once, in order: write `*` there, and move R or S"
            raise TmnnError([Diagnostic(message, rule.span, hint) for rule in rules])

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        """What a notebook shows. Drawing belongs to a later layer, so it is named here and not imported."""
        shown: dict[str, str] = resolve_name("tmnn.show.notebook:machine_bundle")(self)
        return shown

    @abstractmethod
    def only_reads_on(self, rule: R, tape: int) -> bool:
        """Whether the rule changes nothing ahead on this tape, counted from 0, and never moves back."""

    @abstractmethod
    def scanned(self, stacks: list[list[str]]) -> list[list[str]]:
        """Of all the stacks, those whose tops the rules read: one for each entry of a rule's `reads`."""

    @abstractmethod
    def apply(self, rule: R, stacks: list[list[str]]) -> None:
        """Take one step, in place. The stacks have their tops last, and are never empty."""

    @cached_property
    def alphabet(self) -> tuple[str, ...]:
        """The blank, then every other symbol in code point order."""
        symbols = {*self.extra_symbols, *(self.input_symbols or ()), *self.default_input}
        symbols.update("01" if self.bits else "", chain.from_iterable(map(BaseRule.symbols, self.rules)))
        return (self.blank, *sorted(symbols - {self.blank}))

    @cached_property
    def input_alphabet(self) -> tuple[str, ...]:
        """The symbols that generated inputs are made of."""
        if self.input_symbols is not None:
            return tuple(sorted(self.input_symbols))
        alphabet = frozenset(self.alphabet)
        # Without a declaration, they are what the rules read on stack 1, which holds the input.
        reads = {rule.stack_reads[1] for rule in self.rules}
        return tuple(sorted({symbol for read in reads for symbol in read.within(alphabet)} - {self.blank}))

    @cached_property
    def states(self) -> tuple[str, ...]:
        """The start state, then the others in order of first mention by a rule."""
        mentioned = (state for rule in self.rules for state in (rule.state, rule.next))
        return tuple(dict.fromkeys([self.start, *mentioned]))

    @cached_property
    def rules_by_state(self) -> dict[str, list[R]]:
        leaving = grouped(self.rules, lambda rule: rule.state)
        return {state: leaving[state] for state in self.states}

    def cases_of(self, state: str) -> list[tuple[R | None, Box]]:
        """Disjoint boxes that cover all that the state can read, each with the rule that applies, or None."""
        rules, alphabet = self.rules_by_state.get(state, []), frozenset(self.alphabet)
        # A last box, with every symbol in each column, takes the cases that the rules leave. `scanned` is
        # called on dummy stacks only to count the columns.
        everything = tuple(alphabet for _ in self.scanned([[self.blank]] * (2 * self.tapes)))
        # For each box, `pieces` has the parts of it that no earlier box covers.
        pieces = first_match_boxes([*(box_of(rule.reads, alphabet) for rule in rules), everything])
        return [(rule, box) for rule, boxes in zip([*rules, None], pieces, strict=True) for box in boxes]

    @property
    def rule_numbers(self) -> dict[int, int]:
        """The place of each rule, under its `id`, since two rules may be equal."""
        return {id(rule): number for number, rule in enumerate(self.rules)}

    @cached_property
    def has_wildcard(self) -> bool:
        """Whether a rule could read a symbol that the machine does not name on stack 1, the input's."""
        return any(rule.stack_reads[1].wildcard for rule in self.rules)

    @property
    def cycles_reject(self) -> bool:
        """Whether a run that is shown never to halt has rejected its word. A Turing machine's has not."""
        return False

    def with_symbols(self, symbols: Iterable[str]) -> Self:
        """The same machine over a larger alphabet."""
        new = frozenset(symbols).difference(self.alphabet)
        return replace(self, extra_symbols=self.extra_symbols | new) if new else self

    def covering(self, word: str, *further_tapes: str) -> Self:
        """The machine with the symbols of this input added to its alphabet, if it can take new symbols.

        An open alphabet takes those of every tape. A machine with a wildcard, or with `bits`, takes only
        those of `word`, the first tape. Raises if the word has a `reserved` character.
        """
        require_unreserved(word, self.reserved, self.alphabet)
        if self.open_alphabet:
            return self.with_symbols("".join([word, *further_tapes]))
        return self.with_symbols(word) if self.has_wildcard or self.bits else self

    @property
    def advice_tape(self) -> int | None:
        return self.advice and self.advice.tape

    def without_advice(self) -> Self:
        """With no digits of its own on any advice tape, so that a run can be given others."""
        return replace(self, advice=Advice(self.advice.tape)) if self.advice and self.advice.digits else self

    def verdict(self, state: str) -> Verdict:
        """What it means to stop in this state."""
        if self.accept is not None and state in self.accept:
            return "accept"
        return "reject" if self.accept is not None or state in self.reject else "halt"

    def rule_for(self, state: str, symbols: tuple[str, ...]) -> R | None:
        """The first of the state's rules that matches these scanned symbols. The answers are cached."""
        try:
            return self._matches[state, symbols]
        except KeyError:
            if self.nondeterministic:
                raise TmnnError("this needs a deterministic machine", "`tmnn run` takes any") from None
            if len(self._matches) > _MOST_REMEMBERED:
                self._matches.clear()
            rules = self.rules_by_state[state]
            matching = (rule for rule in rules if all(map(Read.__contains__, rule.reads, symbols)))
            return self._matches.setdefault((state, symbols), next(matching, None))

    @cached_property
    def _matches(self) -> dict[tuple[str, tuple[str, ...]], R | None]:
        """The cache of `rule_for`, by state and scanned symbols. None says that no rule matches."""
        return {}


A = TypeVar("A", bound=Automaton[Any])


def unused_name(name: str, taken: Container[str | None]) -> str:
    """The name, with as many `~` added as it takes to differ from those that are taken."""
    while name in taken:
        name += "~"
    return name


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> defaultdict[Any, list[T]]:
    """The items under their keys, both in the order given. Any other key has an empty list."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def breadth_first(starts: Iterable[Node], following: Callable[[Node], Iterable[Node]]) -> Iterator[Node]:
    """Each node of a graph that can be reached from the `starts`, once, and the nearest first."""
    queue = list(dict.fromkeys(starts))
    met = set(queue)
    for node in queue:
        yield node
        for each in following(node):
            if each not in met:
                met.add(each)
                queue.append(each)


class Execution(Run):
    """An automaton part-way through a run, by the plain step function. This is what a machine means.

    `step` applies one rule. `steps` counts the author's steps, and is −1 before the first begins.
    """

    steps: int = 0

    def __init__(self, automaton: Automaton[Any], stacks: Stacks) -> None:
        """Begin a run in the start state, with these stacks, whose tops come first."""
        self.automaton = automaton
        # The advice tape gets the machine's own advice, unless the caller gave some.
        if (advice := automaton.advice) and not stacks[advice_stack(advice.tape)]:
            stacks = with_digits(stacks, *advice)
        # `_loaded` keeps the initial stacks, from which `finish` tells how much advice was read. A rule that
        # enters one of the `_inner` states does not complete a step of the author's.
        self._loaded, self._inner = stacks, automaton.lowering.inner
        # An inner start state leads to the author's start by rules that are no step, so the count is 0 only
        # there.
        self.steps -= 1 if automaton.start in self._inner else 0
        self.place(automaton.start, stacks)

    def place(self, state: str, stacks: Stacks) -> None:
        """Put the run in this configuration. Each stack is kept as a list, top last, and is never empty."""
        self.state = state
        self._stacks = [list(stack[::-1] or self.automaton.blank) for stack in stacks]
        self._scanned = self.automaton.scanned(self._stacks)

    def next_rule(self) -> BaseRule | None:
        return self.automaton.rule_for(self.state, tuple([stack[-1] for stack in self._scanned]))

    def step(self) -> bool:
        """Apply a rule, or return False because the machine has stopped."""
        rule = self.next_rule()
        if rule is None:
            return False
        self.automaton.apply(rule, self._stacks)
        self.state = rule.next
        self.steps += rule.next not in self._inner
        return True

    def take_step(self) -> tuple[list[BaseRule], list[Origin]]:
        """Apply rules until one of the author's steps is complete, or the machine halts.

        Gives the rules that were applied, and the author's transitions that they stand for, without repeats.
        """
        rules, origins, before = [], list[Origin](), self.steps
        while self.steps == before and (rule := self.next_rule()):
            # An origin with a symbol counts only if the input, which is stack 1, shows that symbol.
            origins += [origin for origin in rule.origins if origin.symbol in ("", self._stacks[1][-1])]
            rules.append(rule)
            self.step()
        self.stop = Stop.HALT if self.steps == before else None
        return rules, list(dict.fromkeys(origins))

    def configuration(self) -> Configuration:
        blank = self.automaton.blank
        stacks = ["".join(stack)[::-1].rstrip(blank) for stack in self._stacks]
        return Configuration(self.state, tuple(stacks))

    def tops(self, depth: int) -> Stacks:
        """The top `depth` symbols of each stack, top first."""
        return tuple(["".join(stack[: -depth - 1 : -1]) for stack in self._stacks])

    def _step(self, step: int, tops_only: bool) -> Step:
        """The present configuration as a `Step`. With `tops_only`, stacks are cut to `_DEPTH_SHOWN`."""
        if not tops_only:
            return super()._step(step, tops_only)
        # The lowest symbol that is not a blank stands for all that is cut off, so a reader sees that more
        # follows.
        blank, stacks = self.automaton.blank, []
        for stack, top in zip(self._stacks, self.tops(_DEPTH_SHOWN), strict=True):
            below = islice(stack, max(0, len(stack) - _DEPTH_SHOWN))
            stacks.append((top + next(filter(blank.__ne__, below), "")).rstrip(blank))
        # The None is the tick, which only a net has.
        return Step(step, None, self.state, tuple(stacks))

    def seek(self, step: int, max_steps: int) -> bool:
        """Run on until `step` steps have been taken. Gives False if the machine halts before that.

        `max_steps` belongs to the interface `Run`, and is not needed here.
        """
        while self.steps < step and self.step():
            pass
        self.stop = Stop.HALT if self.steps < step else None
        return not self.stop

    def verdict(self) -> Verdict:
        return self.automaton.verdict(self.state)

    def finish(self, max_steps: int) -> Result:
        """Run until the machine halts or has taken `max_steps` steps, and give the result."""
        self.seek(max_steps, max_steps)
        automaton, reached, steps = self.automaton, self.configuration(), self.steps
        # At the limit, rules may still lead through inner states to a halt without completing another step.
        # That counts as a halt, so one more step is tried. If it is completed, the earlier `reached` is
        # reported.
        is_limit = self.next_rule() and (not self._inner or self.seek(steps + 1, max_steps))
        reached = reached if is_limit else self.configuration()
        stop = Stop.LIMIT if is_limit else self.verdict()
        # `named` gives an added state the name of the author's state. A machine has no ticks, hence None.
        result = automaton.lowering.named(Result.reached(stop, reached, steps, None, automaton.blank))
        if not (advice := automaton.advice):
            return result
        # The result also says how many digits of advice were read, or that they ran out.
        loaded = self._loaded[advice_stack(advice.tape)]
        return with_advice_counted(result, reached.stacks, advice.tape, loaded)
