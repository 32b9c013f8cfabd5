"""The binary automaton that `classic` makes of a machine, as a PDA with `bits` that can be printed and run.

Its tapes are the machine's, with a block of bits for each symbol. The blank is all zeros, so wherever it
reads 0 it also reads the empty stack.
"""

from collections.abc import Iterator

from tmnn.levels.automaton import Example
from tmnn.levels.binary import BinaryAutomaton
from tmnn.levels.cases import ANY, Read
from tmnn.levels.network import unique_names
from tmnn.levels.pda import KEEP, POP, Effect, Pda, PdaRule
from tmnn.lowering.to_binary import binary_codes, to_binary

_EFFECTS = {"push0": Effect(push=("0",)), "push1": Effect(push=("1",)), "pop": POP}
_READS = Read.of("0_"), Read.of("1")


def bit_codes(pda: Pda) -> dict[str, str]:
    return {symbol: "".join(map(str, code)) for symbol, code in binary_codes(pda.alphabet).items()}


def to_bits(pda: Pda) -> Pda:
    """It has the machine's tests of a verdict. Those of an output are left out, as blanks now show."""
    automaton, codes = to_binary(pda), bit_codes(pda)
    names, reached = unique_names(state.name for state in automaton.states), _reachable(automaton)
    rules = [rule for number in reached for rule in _rules(automaton, number, names, len(pda.stacks))]
    # A symbol is read by carrying it over to the tape's other stack, which may have had no name so far.
    stacks = [
        name if name or not any(rule.effects[stack] != KEEP for rule in rules) else _new_name(pda, stack)
        for stack, name in enumerate(pda.stacks)
    ]
    stopping = set(automaton.halts.values()).intersection(reached)
    verdicts = {names[n]: pda.verdict(state) for state, n in automaton.halts.items() if n in stopping}

    def stops(verdict: str) -> frozenset[str]:
        return frozenset(state for state in verdicts if verdicts[state] == verdict)

    def spelled(word: str) -> str:
        return "".join(map(codes.__getitem__, word))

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
        default_input=spelled(pda.default_input.ljust(pda.default_head, pda.blank)),
        default_head=pda.default_head * len(codes[pda.blank]),
        tests=tuple(Example(spelled(test.input), verdict=test.verdict) for test in tests),
    )


def _reachable(automaton: BinaryAutomaton) -> list[int]:
    """Depth first, so that the states of one routine stand together in the order in which they run."""
    found: dict[int, None] = {}
    entries, pending = set(automaton.entries.values()), [[automaton.start]]
    for routine in pending:
        while routine:
            if (number := routine.pop()) not in found:
                found[number] = None
                following = [branch.next for branch in automaton.states[number].branches]
                routine += [state for state in reversed(following) if state not in entries]
                pending += [[state] for state in following if state in entries]
    return list(found)


def _rules(automaton: BinaryAutomaton, number: int, names: tuple[str, ...], stacks: int) -> Iterator[PdaRule]:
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
    return unique_names([*filter(None, pda.stacks), pda.stack_name(stack)])[-1]
