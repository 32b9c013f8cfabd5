"""The proof of a clip net: which nets it covers, and how the induction's gaps become an outcome.

The induction (see `induction`) splits the machine's steps into *cases*. A *gap* is a case in which it cannot
show that the net does the same.

*Advice* is a read-only tape that a net stores in one weight. Where a net has advice, the machine is given the
same, and the proof holds whatever digits those are. A *memory module* stores the deep part of a stack outside
the net, in *chunks* of a few symbols. *Lines* carry the input and output, a symbol a tick. `clip.ports`
defines all three.
"""

from itertools import count, islice, zip_longest

from tmnn.checking.provable import Deadline, Open, OutOfTimeError, Proof, Proved, UnprovedError
from tmnn.clip.engines.wiring import Wiring
from tmnn.clip.network import ClipNet
from tmnn.clip.proof.cases import Case
from tmnn.clip.proof.induction import MOST_TICKS_IN_A_STEP, Entries, Gap, Induction
from tmnn.clip.proof.search import candidates, example
from tmnn.diagnostics import counted, quoted
from tmnn.machine.machine import AnyMachine
from tmnn.model.advice import Advice
from tmnn.model.tapes import UndecodableError

# Functions made and ticks taken. This many fit in about a gigabyte.
_MOST_WORK = 1_500_000
_MOST_GAPS = 40
# The work grows with the square of this, and no float holds nearly as many.
_LARGEST_CHUNK = 64
# A universal net's program is an initial value with one digit in this base for each instruction. The proof
# keeps what is left of it at each tick, so its memory grows with the square of the program's length.
_INSTRUCTION_BASE = 16

_DIGITS_TESTED = 100


def why_not_covered(net: ClipNet) -> str | None:
    """What puts a network outside the kinds that the proof handles, if anything."""
    if net.readout is None:
        return "the weight file does not say where steps begin (it has no `readout`)"
    # A program of n instructions has a denominator of up to base^n, and takes a tick for each.
    if max(value.denominator for value in net.initial) > _INSTRUCTION_BASE**MOST_TICKS_IN_A_STEP:
        return f"the program, or another initial value, is longer than {MOST_TICKS_IN_A_STEP:,} instructions"
    # `held` has the stacks whose top symbol is in neurons of its own. Those show only a single digit.
    if net.readout.held and net.encoding.width > 1:
        return "a symbol of several digits is held outside its stack"
    if memory := net.memory:
        # The set is smaller if a module's neuron occurs twice, or also holds a stack.
        if len(set(memory.neurons).difference(*net.stacks)) < len(memory.neurons):
            return "a memory module shares a neuron with a module or a stack"
        # `pad` is how many blanks are put on top of each stack at loading.
        if net.pad or memory.chunk > _LARGEST_CHUNK:
            return f"the net has memory modules, and padding or more than {_LARGEST_CHUNK} symbols in a chunk"
    if lines := net.lines:
        # `symbols` are those of the input lines, and `data` maps each output line to its symbol.
        if not sorted(lines.symbols) == sorted(lines.data.values()) == sorted(net.alphabet):
            return "the lines in and out are not one for each symbol"
        if not lines.latency:
            return "the lines are said to load the tapes in no time"
    return net.why_not_stacks


def _why_advice_is_not_covered(machine: AnyMachine, net: ClipNet, wiring: Wiring) -> str | None:
    """Why the proof cannot handle the net's advice weight, or None if it can or there is no advice."""
    if not machine.advice:
        return None
    # `Wiring` turns such a weight into an input of the first tick, which the proof can leave unknown.
    if wiring.advice is None:
        return "the file names no advice weight that acts in the first tick alone"
    try:
        net.read_advice()  # This is called only to see that the weight decodes.
    except UndecodableError as error:
        return error.summary
    return None


def prove_network(machine: AnyMachine, net: ClipNet, deadline: Deadline, entries: Entries) -> Proof:
    """Prove by induction that the net runs the machine, or say why that stays open.

    An `Open` result describes the first gap, and has inputs that may show a real difference, each with the
    steps to run it for. If time or memory runs out before any gap is found, that error is raised.

    `entries` is empty except for a universal net, which does not signal all of its states. It then says at
    which tick of the program each of those begins (see `Induction`), and is not trusted.
    """
    net, *_ = with_short_advice(machine, net)
    wiring = Wiring(net)
    if lacking := [symbol for symbol in machine.alphabet if symbol not in net.encoding.codes]:
        # The input to try is that symbol alone, for 0 steps.
        return Open(f"the net has no code for the symbol {quoted(lacking[0])}", [(lacking[0], 0)])
    if net.bits and not machine.bits:
        return Open("the net's stacks hold only bits, and the machine has no `bits: yes`")
    if reason := why_not_covered(net) or _why_advice_is_not_covered(machine, net, wiring):
        return Open(reason)

    work = count()

    def spend() -> None:
        """Count one unit of work, and raise if time or work has run out. The latter limits the memory."""
        if next(work) > _MOST_WORK:
            raise UnprovedError("the proof outgrew its limit on memory")
        deadline.enforce()

    gaps: list[Gap] = []
    try:
        induction = Induction(machine, wiring, spend, entries)
        for gap in islice(induction.gaps(), _MOST_GAPS):
            gaps.append(gap)  # One by one, to keep them if the budget runs out.
    except (OutOfTimeError, UnprovedError):
        if not gaps:
            raise
    if not gaps:
        # Only a net with memory modules is judged for float32. For any other, exactness is None.
        rounding = induction.rounding.why_it_may_round() if induction.rounding else None
        return Proved(
            cases=len(induction.cases),
            covers_lines=bool(net.lines),
            exact_in_float32=rounding is None if induction.rounding else None,
            rounding=rounding,
        )

    # `where` marks the configurations of the case that fail, and `example` picks one of them. The flag makes
    # `candidates` begin with random words, which best show faults in lines or memory.
    (case, where, reason), inputs = gaps[0], candidates(machine, gaps, bool(net.lines or net.memory))
    # A `Case` is a step of the machine. Any other is a tick of the input or output lines.
    if isinstance(case, Case):
        return Open(reason, inputs, example(machine, induction, case, where))
    return Open(f"a case of the lines fails in the phase {quoted(case.phase)}, where {reason}", inputs)


def with_short_advice(machine: AnyMachine, net: ClipNet) -> tuple[ClipNet, Advice | None, str | None, bool]:
    """Give the machine the net's advice, and cut it short, since long advice slows every step.

    The result has four parts: the net to run, the advice to give the machine, a note for the report or None,
    and whether the net's digits were the machine's own. Cutting loses nothing for the proof, which holds for
    any digits.
    """
    if not (machine.advice and net.advice):
        return net, machine.advice, None, True
    try:
        digits = net.read_advice()
    except UndecodableError as error:
        return net, machine.advice, error.summary, False
    note = f"the machine was given the {counted(len(digits), 'digit')} in the net's weight"
    if not (is_own := digits == machine.advice.digits):
        differing = (at for at, (a, b) in enumerate(zip_longest(digits, machine.advice.digits), 1) if a != b)
        note += f", which differ from its own at digit {next(differing):,}"
    # A weight that acts after the first tick too does more than load the tape, so it is left whole.
    if len(digits) > _DIGITS_TESTED and net.advice.acts_once(net):
        net, digits = net.with_advice(digits[:_DIGITS_TESTED]), digits[:_DIGITS_TESTED]
    return net, machine.advice._replace(digits=digits), note, is_own
