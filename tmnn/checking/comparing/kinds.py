"""Which class of automata a machine belongs to, since an exercise may ask for a DFA and nothing stronger."""

from tmnn.checking.comparing.defaults import written
from tmnn.machine.automaton import Kind
from tmnn.machine.foreign.one_way import deterministic_if_possible
from tmnn.machine.pda import Pda
from tmnn.machine.turing import Machine

# The kinds that each kind includes. An NFA is no DPDA, although some DPDA has its language.
INCLUDED = {
    "dfa": {"dfa"},
    "nfa": {"dfa", "nfa"},
    "dpda": {"dfa", "dpda"},
    "pda": {"dfa", "nfa", "dpda", "pda"},
    "tm": {"dfa", "nfa", "dpda", "pda", "tm"},
}


def kind_of(machine: Machine | Pda | None) -> Kind:
    """What its file says that it is, or else the weakest kind that has rules like these."""
    if machine is None:
        return Kind("tm", "its rules cannot be read from its weights")
    if machine.kind:
        return machine.kind
    if (stacks := own_stacks(machine)) is None:
        return Kind("tm", "it writes on a tape, moves back on it, or has several")
    if len(stacks) > 1:
        return Kind("tm", f"it has {len(stacks)} stacks beside its input")
    if machine.nondeterministic and deterministic_if_possible(machine).nondeterministic:
        return Kind(
            "pda" if stacks else "nfa", "it has " + "a stack and " * len(stacks) + "a choice of rules"
        )
    return Kind("dpda", "it has a stack") if stacks else Kind("dfa")


def own_stacks(machine: Machine | Pda) -> set[int] | None:
    """The stacks that it looks at beside its input, or None unless it reads that once, from left to right."""
    if isinstance(machine, Machine):
        # A last move to the left is harmless, since nothing is read after it.
        looks_back = any("L" in rule.moves and machine.rules_by_state[rule.next] for rule in machine.rules)
        return None if looks_back or machine.tapes > 1 or written(machine) else set()
    return machine.own_stacks
