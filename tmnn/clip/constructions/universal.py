"""One network runs every one-tape machine. Only the initial value of one neuron differs: the program.

The program is a ring of blocks, scanned round and round; only the *active* block has effects. It works on
the tape as two stacks of bits:

    push   push a 0                       test   if the top is 1, clear it and leave the block
    set    turn a top 0 into 1            skip   pass over one more block after this one
    pop    pop a 0                        mark   a block begins; it is active unless one is still to pass over

An instruction at an odd address acts on the right stack, and at an even one on the left. The one after a mark
is never carried out, so it can be a signal: that a step begins, or a verdict.

`to_universal` builds the network. The program is a stack in base 16, of which each tick pops an instruction.
The tape's stacks are in base 4 with the digits 0 and 2, so that blanks are zeros. They change places every
tick, and an instruction acts on the one that is `near`, by corrections that are added as it comes back.

`assemble` writes the program. Each state becomes a routine that pops the head's symbol by a tree of tests,
pushes what the rule writes, and jumps. Jumps are unary and only go forward, so the order of the routines
decides the program's length.

The machine comes as a PDA with two stacks: LEFT has the cells left of the head, and RIGHT has the head's cell
on top. For each stack, a rule `reads` a set of tops, and has an effect: whether to `pop`, and what then to
`push`. A pushed item is a symbol, or `Top(s)` for the top of stack s before the step. Each symbol is a fixed
number of bits, which `bits_on` gives top first. The net is written in the linear forms of `circuit`.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import IntEnum
from fractions import Fraction
from functools import partial
from typing import NamedTuple, get_args

from tmnn import limits
from tmnn.clip.constructions.circuit import ONE, Circuit, Linear, gate, total
from tmnn.clip.constructions.registers import one_hot
from tmnn.clip.encoding import Encoding, whole_number
from tmnn.clip.network import ClipNet, Pace, ProgramCounter, Readout
from tmnn.diagnostics import TmnnError, printable
from tmnn.machine.automaton import Top
from tmnn.machine.binary import binary_codes, bits_on, crosses
from tmnn.machine.cases import ANY
from tmnn.machine.machine import AnyMachine, Pda, PdaRule
from tmnn.machine.translations import to_pda
from tmnn.model.tapes import SIDES, Halt, Verdict

_BASE = 16

LEFT, RIGHT = 0, 1


class Op(IntEnum):
    NOP = 0
    PUSH = 1
    POP = 2
    SET = 3
    TEST = 4
    SKIP = 5
    MARK = 6


# Each signal is written as this instruction, directly after a mark.
SIGNALS = {"step": Op.TEST, "accept": Op.PUSH, "reject": Op.POP, "halt": Op.SET}

# An action is an operation and the stack that it acts on.
Action = tuple[Op, int]


class Instruction(NamedTuple):
    """An operation, with the `text` and `comment` that a listing shows. One with no text is not listed."""

    op: Op
    text: str
    comment: str = ""


@dataclass(eq=False)
class Block:
    """Instructions between two marks. With no `goto`, the next block follows."""

    actions: list[Action] = field(default_factory=list)
    goto: "Block | None" = None
    signal: str | None = None
    comment: str = ""


def to_universal(pda: Pda) -> ClipNet:
    """The universal network, with this machine's program as the initial value of `program.whole`."""
    # Operation n is the digit 2n + 1, as one character.
    digits = "".join(chr(2 * instruction.op + 1) for instruction in assemble(pda))
    net = Circuit(prunes=False)

    # `whole` keeps the program. What is left of this round is in `popped`, or at its start in `reloaded`.
    # `at_least` is a thermometer code of the top instruction, and `rest` is what lies below that.
    whole = net.neuron("program.whole", initial=Fraction(whole_number(digits, _BASE), _BASE ** len(digits)))
    popped, reloaded = net.neuron("program.popped"), net.neuron("program.reloaded")
    at_least = [net.neuron(f"program.op>={op.name.lower()}") for op in list(Op)[1:]]
    rest = _BASE * (popped + reloaded) - 1 - 2 * total(at_least)
    net.define(whole, whole)
    net.define(popped, rest)
    net.define(reloaded, whole - _BASE * (popped + reloaded))  # only once nothing is left
    for place, bit in enumerate(at_least, 1):
        net.define(bit, _BASE * rest - 2 * place)
    scanning = dict(zip(Op, one_hot([ONE, *at_least]), strict=True))

    near, far = net.neuron("tape.near"), net.neuron("tape.far")
    push, pop, put, found = (net.neuron(f"tape.{name}") for name in ("push", "pop", "set", "test"))
    active = net.neuron("block.active")
    count, more, fewer = (net.neuron(f"block.{name}") for name in ("count", "more", "fewer"))

    def carried_out(op: Op, value: Linear, ceiling: int = 1) -> Linear:
        """The value, if this is the instruction, its block is active, and no test has just left the block.

        Otherwise `gate` subtracts `ceiling`, which must bound the value, so that the clip leaves 0.
        """
        return gate(value, when=scanning[op] + active - found - 1, ceiling=ceiling)

    # For a stack v, pushing a 0 is v - 3v/4 and popping one is v + 3v. Setting or clearing the top is ±1/2.
    net.define(far, near)
    net.define(near, far - push + pop + put / 2 - found / 2)
    net.define(push, carried_out(Op.PUSH, 3 * near / 4))
    net.define(pop, carried_out(Op.POP, 3 * near, ceiling=2))
    net.define(put, carried_out(Op.SET, ONE))
    net.define(found, carried_out(Op.TEST, 4 * near - 1, ceiling=2))

    # With n blocks to pass over, `count` is 1 - 2^-n. A change waits a tick in `more` or `fewer`, so the
    # present 2^-n is 1 - count - more. (`fewer` lands during the instruction after a mark, which is idle.)
    #   a skip adds half of it:  1 - 2^-n + 2^-n / 2 = 1 - 2^-(n+1)
    #   a mark takes it off:     1 - 2^-n - 2^-n     = 1 - 2^-(n-1), or for n = 0 is -1, which σ makes 0
    net.define(count, count + more - fewer)
    net.define(more, carried_out(Op.SKIP, (1 - count - more) / 2))
    net.define(fewer, scanning[Op.MARK] - count - more)
    # `fewer` is 1 only after a mark with n = 0, and otherwise at most 1/2, so `entering` is 1 or at most 0.
    # Within a block it is -1, and `active` holds itself up against that until `found` or the next mark.
    entering = 2 * fewer - 1
    net.define(active, entering + 2 * (active - found - scanning[Op.MARK]))
    signals = {
        name: net.neuron(f"signal.{name}", gate(entering, when=scanning[op])) for name, op in SIGNALS.items()
    }

    codes = {symbol: tuple(2 * bit for bit in bits) for symbol, bits in binary_codes(pda.alphabet).items()}
    # `Pace` bounds a step by one round: a tick for each instruction, and one to reload. `extra` is the ticks
    # allowed on top of the steps' own, for the whole run.
    encoding, pace = Encoding(4, codes, pda.blank), Pace(len(digits) + 1, extra=len(digits) + 5)
    network = net.network(pda, [far, near], {}, {}, target="universal", encoding=encoding, pace=pace)
    # The two {} are the neurons that halt and that begin a step, by state. The signals tell no state, so they
    # are added below, with None for the state.
    halts = tuple(Halt(signals[verdict].index, None, verdict) for verdict in get_args(Verdict))
    counter = ProgramCounter(whole.index, (popped.index, reloaded.index), _BASE)
    return replace(network, halts=halts, readout=Readout({signals["step"].index: None}, {}, counter))


def assemble(pda: Pda) -> list[Instruction]:
    """The PDA's program: a routine of blocks for each state, laid out as one ring of instructions."""
    if pda.tapes > 1:
        hint = "use --target realtime or classic"
        raise TmnnError(f"the universal net runs machines with one tape, and this has {pda.tapes}", hint)
    return _lay_out(_Routines(pda).ring())


def entry_ticks(machine: AnyMachine) -> dict[str | None, int]:
    """For each state, the tick at which the first scan of the program reaches its routine, for the proof.

    The mark at address a is scanned at tick a + 1. At the next two ticks the block before has had all its
    effects and this one none, and at the even one of them each stack is in its own neuron. A machine that
    has no program gets zeros, which leave its proof open.
    """
    ticks = {}
    with suppress(TmnnError):
        # A routine's first mark has the comment `state NAME`. Its tick is the even one of a + 2 and a + 3.
        ticks = {each.comment: (at + 3) // 2 * 2 for at, each in enumerate(assemble(to_pda(machine)))}
    return {state: ticks.get(f"state {state}", 0) for state in machine.states}


def program_listing(pda: Pda) -> str:
    """The machine's program as text: a line for each instruction, but one for a whole jump."""
    lines = []
    for address, (op, text, comment) in enumerate(assemble(pda)):
        if text:
            indent, remark = "" if op is Op.MARK else "  ", f"# {printable(comment)}" if comment else ""
            lines.append(f"{address:>6}  {indent + text:<16}{remark}".rstrip())
    return "\n".join(lines) + "\n"


class _Routines:
    """Builds each state's routine, as a list of blocks. `entries` has the block in which each begins."""

    def __init__(self, pda: Pda) -> None:
        """Make an empty entry block for each state, so that jumps can name it before its routine is built."""
        self.pda, self.codes = pda, binary_codes(pda.alphabet)
        # A routine signals that a step begins, unless its state is *inner*: one that tmnn added to split a
        # written transition into plain rules.
        signals = {state: None if state in pda.lowering.inner else "step" for state in pda.states}
        self.entries = {state: Block(signal=signals[state], comment=f"state {state}") for state in signals}
        # A move to the left ends by carrying a symbol over. That is done once, in front of the entry.
        self.carries: dict[str, list[Block]] = {}
        # This gives the state that a jump to a block enters. `_carry` adds its first blocks.
        self.state_of = {entry: state for state, entry in self.entries.items()}

    def ring(self) -> list[Block]:
        """The blocks of all the routines that can be reached, with the start state's first.

        To keep jumps short, the next routine is always the one that the most jumps so far lead to.
        """
        routines: dict[str, list[Block]] = {}
        # `waiting` counts the jumps to each state that has no routine yet.
        waiting, blocks = Counter([self.pda.start]), 0
        while waiting:
            # `reversed` settles a tie in favour of the state that joined `waiting` last.
            state = max(reversed(waiting), key=waiting.__getitem__)
            del waiting[state]
            routines[state] = self._routine(state)
            # A block takes at least two instructions, so a program that is too long is refused early.
            limits.PROGRAM.enforce(2 * (blocks := blocks + len(routines[state])))
            targets = (self.state_of.get(block.goto) for block in routines[state] if block.goto)
            waiting.update(target for target in targets if target is not None and target not in routines)
        ring = [
            block for state, routine in routines.items() for block in [*self.carries.get(state, []), *routine]
        ]
        start = ring.index(self.entries[self.pda.start])
        return ring[start:] + ring[:start]

    def _routine(self, state: str) -> list[Block]:
        """The blocks that read the head's symbol, and apply the state's rule for it or stop."""
        entry = self.entries[state]
        if not self.pda.rules_by_state[state]:
            return [entry, self._verdict(state)]
        first, *blocks = self._read(RIGHT, self.pda.alphabet, 0, partial(self._having_read, state))
        # Other routines jump to the entry block already, so it takes over the first block's contents.
        entry.actions, entry.goto = first.actions, first.goto
        blocks.insert(0, entry)
        # Several long jumps to one place become short ones to a block that jumps on.
        jumps = Counter(block.goto for block in blocks if block.goto in self.state_of)
        relays = {target: Block(goto=target) for target, count in jumps.items() if count > 1}
        for block in blocks:
            if block.goto in relays:
                block.goto = relays[block.goto]
        return [*blocks, *relays.values()]

    def _read(
        self, stack: int, symbols: Sequence[str], bit: int, then: Callable[[str], list[Block]]
    ) -> list[Block]:
        """Blocks that pop the rest of a symbol, testing each bit from number `bit` on.

        `symbols` are those that agree with the bits popped so far. `then` gives the blocks that follow once
        the symbol is known.
        """
        if bit == len(self.codes[symbols[0]]):
            return then(symbols[0])
        branches = []
        for value in (0, 1):
            if half := [symbol for symbol in symbols if bits_on(stack, self.codes[symbol])[bit] == value]:
                branches.append(self._read(stack, half, bit + 1, then))
                branches[-1][0].actions.insert(0, (Op.POP, stack))
        if len(branches) == 1:
            return branches[0]  # the codes count up from zero, so a bit that never varies is 0
        # A test that finds a 1 leaves its block for the next. So only the branch for 0 can share that block.
        zero, one = branches
        if len(zero) > 1:
            return [Block([(Op.TEST, stack)], goto=zero[0]), *one, *zero]
        zero[0].actions.insert(0, (Op.TEST, stack))
        return [*zero, *one]

    def _having_read(self, state: str, symbol: str) -> list[Block]:
        """The blocks that follow once the head's `symbol` is popped. They may read the left stack too."""
        rule = next((rule for rule in self.pda.rules_by_state[state] if symbol in rule.reads[RIGHT]), None)
        if rule is None or not _needs_left_top(rule):
            return self._apply(state, rule, {RIGHT: symbol})

        def having_read_both(left: str) -> list[Block]:
            return self._apply(state, self.pda.rule_for(state, (left, symbol)), {LEFT: left, RIGHT: symbol})

        return self._read(LEFT, self.pda.alphabet, 0, having_read_both)

    def _apply(self, state: str, rule: PdaRule | None, popped: dict[int, str]) -> list[Block]:
        """The blocks that carry out this rule and jump to its next state, or that stop if it is None.

        `popped` maps a stack to the symbol that reading took off it. Those that the rule keeps are put back
        first.
        """
        block = Block(comment=f"{state} reading {' and '.join(popped.values())}")
        for stack, symbol in popped.items():
            if rule is None or not rule.effects[stack].pop:
                block.actions += self._push(symbol, stack)
        if rule is None:
            return [block, self._verdict(state)]
        block.goto = self.entries[rule.next]
        for stack, effect in enumerate(rule.effects):
            for item in effect.push:
                if isinstance(item, str) or item.stack in popped:
                    block.actions += self._push(item if isinstance(item, str) else popped[item.stack], stack)
                else:
                    # The item is the left stack's top, which nobody has read: the head moves left. The blocks
                    # that carry it over bit by bit then go on to the next state.
                    block.goto = self._carry(rule.next)
        return [block]

    def _push(self, symbol: str, stack: int) -> Iterator[Action]:
        """The actions that push a symbol's bits, the deepest first. A 1 is a pushed 0 that is then set."""
        for bit in reversed(bits_on(stack, self.codes[symbol])):
            yield Op.PUSH, stack
            if bit:
                yield Op.SET, stack

    def _carry(self, state: str) -> Block:
        """The first of the blocks that move a symbol from the left stack to the right, then enter a state.

        For each bit they push a 0 on the right, and test the left. A 1 leaves the block for one that sets the
        new bit. A 0 jumps over that. Both then pop the left. The blocks are built once for each state, and
        `ring` puts them just before its entry.
        """
        if state not in self.carries:
            blocks = self.carries[state] = [Block(comment=f"move left, into {state}")]
            for _ in self.codes[self.pda.blank]:
                after = Block([(Op.POP, LEFT)])
                blocks[-1].actions += [(Op.PUSH, RIGHT), (Op.TEST, LEFT)]
                blocks[-1].goto = after
                blocks += [Block([(Op.SET, RIGHT)]), after]
            self.state_of[blocks[0]] = state
        return self.carries[state][0]

    def _verdict(self, state: str) -> Block:
        return Block(signal=self.pda.verdict(state), comment=f"stop in {state}")


def _needs_left_top(rule: PdaRule) -> bool:
    """Whether the program must read the left stack's top in order to apply this rule.

    It need not if the rule takes any top there, and leaves it alone or just moves it to the right stack
    (which `crosses` tests). That is so for every rule of a Turing machine.
    """
    used = rule.effects[LEFT].pop or any(Top(LEFT) in effect.push for effect in rule.effects)
    return rule.reads[LEFT] != ANY or (used and not crosses(rule.effects, LEFT))


def _lay_out(ring: list[Block]) -> list[Instruction]:
    """The ring's instructions. A jump becomes skips, and a `nop` mends an address of the wrong parity."""
    numbers = {block: number for number, block in enumerate(ring)}
    nop = Instruction(Op.NOP, "nop")
    # The program must begin with a `nop`, since the net decodes no instruction as it reloads.
    program = [nop]

    def align(stack: int) -> None:
        """Add a `nop` if need be, so that the next address has the parity that acts on this stack."""
        if len(program) % 2 != stack:
            program.append(nop)

    for number, block in enumerate(ring):
        if block.signal:
            align(RIGHT)  # so that the signal comes while each stack is in its own neuron
        program.append(Instruction(Op.MARK, f"mark {number}", block.comment))
        program.append(Instruction(SIGNALS[block.signal], f"signal {block.signal}") if block.signal else nop)
        for op, stack in block.actions:
            align(stack)
            program.append(Instruction(op, f"{op.name.lower()} {SIDES[stack]}"))
        # A jump is a skip for each block between this one and its target, going forward round the ring.
        if block.goto and (skips := (numbers[block.goto] - number - 1) % len(ring)):
            program.append(Instruction(Op.SKIP, f"skip × {skips}", f"to block {numbers[block.goto]}"))
            program += [Instruction(Op.SKIP, "")] * (skips - 1)
        limits.PROGRAM.enforce(len(program) + 1)
    align(RIGHT)  # reloading takes a tick, and a round must take an even number
    return program
