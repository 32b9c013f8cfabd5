"""One network runs every one-tape machine. Only the initial value of one neuron differs: the program.

The program (see `assembler`) is a stack in base 16, of which each tick pops an instruction. The tape is two
stacks in base 4 with the digits 0 and 2, so that blanks are zeros. They change places every tick, and an
instruction acts on the one that is `near`, by corrections that are added as it comes round again.
"""

from fractions import Fraction

from tmnn.levels.encoding import Encoding, whole_number
from tmnn.levels.interface import Halt, Pace, ProgramCounter, Readout
from tmnn.levels.network import Network
from tmnn.levels.pda import Pda
from tmnn.levels.tapes import Verdict
from tmnn.lowering.assembler import SIGNALS, Op, assemble, listing
from tmnn.lowering.circuit import ONE, Circuit, Linear, gate, total
from tmnn.lowering.symbols import one_hot
from tmnn.lowering.to_binary import binary_codes

_BASE = 16
_VERDICTS: tuple[Verdict, ...] = ("accept", "reject", "halt")


def program_listing(pda: Pda) -> str:
    return listing(assemble(pda))


def to_universal(pda: Pda) -> Network:
    digits = "".join(chr(2 * instruction.op + 1) for instruction in assemble(pda))
    net = Circuit()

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
        """The value, if this is the instruction, its block is active, and no test has just left the block."""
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
    ticks_in_a_round = len(digits) + 1
    counter = ProgramCounter(whole.index, (popped.index, reloaded.index), _BASE)
    return Network(
        **net.arrays(),
        target="universal",
        encoding=Encoding(4, codes, pda.blank),
        stacks=((far.index,), (near.index,)),
        pad=0,
        halts=tuple(Halt(signals[verdict].index, None, verdict) for verdict in _VERDICTS),
        pace=Pace(ticks_in_a_round, extra=ticks_in_a_round + 4),
        readout=Readout({signals["step"].index: None}, {}, counter),
        name=pda.name,
        default_input=pda.default_input,
        default_head=pda.default_head,
    )
