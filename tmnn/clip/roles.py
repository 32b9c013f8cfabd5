"""A neuron's role says what it is for, and which stack, state or symbol it belongs to.

A weight file stores no roles, so they are worked out from three things that it does store. The interface
lists the neurons of stacks, states and halts. The names tell the kind of most others. But a name is a poor
guide to a state, since states may be called anything and long names are cut short: `state.a.next` could
belong to `a` or to `a.next`. So a neuron gets its state from the interface, by way of the weights.

The interface's *readout* lists the neurons that mark each state. A stack's *cell* is its top symbol, where
that is held in neurons of its own. A *chunk* is a few symbols on their way to or from a memory module, and a
*guard* counts the symbols that a stack's neurons hold. A *relay* only passes a signal on, towards a state or
a halt. The names come from `constructions/`, where F1 to F4 are the layers of `classic`. docs/research.md
says what each role promises of the activations.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tmnn.clip.network import ClipNet
from tmnn.diagnostics import printable

RoleKind = Literal[
    "state",
    "rule",
    "entering",
    "stopping",
    "halt",
    "stack",
    "cell",
    "top",
    "nonempty",
    "chunk",
    "guard",
    "load",
    "control",
    "program",
    "input",
    "output",
    "advice",
    "read",
    "write",
    "move",
    "address",
    "position",
    "constant",
    "unused",
    "unknown",
]

# The kinds that the start of a name tells.
_KIND_BY_START: dict[str, RoleKind] = {
    "rule.": "rule",
    "load.": "load",
    "in.": "input",
    "out.": "output",
    "program.": "program",
    "tape.": "stack",
    "block.": "control",
    "F1.state.": "control",
    "F2.state.": "control",
    "F3.detect.": "control",
    "F4.state.": "control",
}
# These neurons only pass a signal on, towards a state's own neurons or towards its halt.
_RELAY_STARTS = ("state.", "F1.state.", "F2.state.")
# What `unique_names` adds to a name that is taken.
_REPEAT = r"(?:~\d+)?"


@dataclass(frozen=True)
class Role:
    """What one neuron is for. A field is None where it does not apply.

    `stack` is a number: tape t, counting from 0, has the stacks 2t, on the left, and 2t + 1.
    """

    kind: RoleKind
    stack: int | None = None
    state: str | None = None
    symbol: str | None = None


def grouped(names: Sequence[str], neurons: Iterable[int] | None = None) -> dict[str, list[int]]:
    """These neurons, or all, grouped by their names up to the first dot: `rule.q[0]` goes under "rule"."""
    groups: dict[str, list[int]] = {}
    for neuron in range(len(names)) if neurons is None else neurons:
        groups.setdefault(names[neuron].partition(".")[0], []).append(neuron)
    return groups


def roles_of(net: ClipNet) -> tuple[Role, ...]:
    """Each neuron's role. Names give a first guess, the interface overrides it, and weights add states."""
    # Without a readout the net is not as tmnn compiled it, and its names may mean anything.
    roles = list(_by_name(net)) if net.readout else [Role("unknown")] * len(net.names)
    for neuron, role in list(_by_interface(net, roles)):
        roles[neuron] = role
    if net.readout:
        _follow_relays(net, roles, net.readout.states, "entering")
        _follow_relays(net, roles, [halt.neuron for halt in net.halts], "stopping")
        _find_states_of_rules(net, roles)
    return tuple(roles)


def _by_interface(net: ClipNet, named: Sequence[Role]) -> Iterator[tuple[int, Role]]:
    """The roles of the neurons that the interface lists. `named` has those that their names suggest."""
    for stack, neurons in enumerate(net.stacks):
        yield from ((neuron, Role("stack", stack)) for neuron in neurons)
    for halt in net.halts:
        yield halt.neuron, Role("halt", state=halt.state)
    if net.readout:
        # A state in which some rule always applies has no neuron of its own. Its rules' neurons mark it.
        for neuron, state in net.readout.states.items():
            yield neuron, Role("rule" if named[neuron].kind == "rule" else "state", state=state)
    if net.memory:
        for stack, module in enumerate(net.memory.modules):
            yield from ((neuron, Role("chunk", stack)) for neuron in module)
    if net.advice:
        yield net.advice.source, Role("advice")
    if net.lines:
        yield from ((neuron, Role("output", symbol=symbol)) for neuron, symbol in net.lines.data.items())


def _by_name(net: ClipNet) -> Iterator[Role]:
    """The role that each neuron's name suggests."""
    stacks = _stacks_by_name(net)
    symbols = {printable(symbol): symbol for symbol in net.alphabet}
    stack, symbol = ("|".join(map(re.escape, words)) for words in (stacks, symbols))
    # A bit of a cell or a top may have a neuron for each place that it is copied from, with this suffix. A
    # whole name is then like `right.cell>=1.from-left.top`.
    origin = rf"\.from-(?:pop|(?:{stack})\.(?:cell|top))"
    # These match the names that the constructions give to a stack's neurons, each with its kind.
    parts: list[tuple[str, RoleKind]] = [
        (rf"(?P<stack>{stack})\.cell>=(?P<symbol>{symbol})(?:{origin})?", "cell"),
        (rf"(?P<stack>{stack})\.top>=(?P<symbol>{symbol})(?:{origin})?", "top"),
        (rf"F[34]\.(?P<stack>{stack})\.top", "top"),
        (rf"F4\.(?P<stack>{stack})\.nonempty", "nonempty"),
        (rf"(?P<stack>{stack})\.(?:spill|evict)", "chunk"),
        (rf"(?P<stack>{stack})\.guard", "guard"),
        (rf"(?P<stack>{stack})\.guard\.(?:full|last|spilled|refilled)", "control"),
    ]
    patterns = [(re.compile(pattern + _REPEAT), kind) for pattern, kind in parts if stacks]

    def role(name: str) -> Role:
        # A PDA may call a stack `rule` or `in`, so the stacks' neurons are picked out first.
        for pattern, kind in patterns:
            if found := pattern.fullmatch(name):
                spelled = found.groupdict().get("symbol", "")
                return Role(kind, stacks[found["stack"]], symbol=symbols.get(spelled))
        kinds = (kind for start, kind in _KIND_BY_START.items() if name.startswith(start))
        return Role(next(kinds, "unknown"))

    return map(role, net.names)


def _stacks_by_name(net: ClipNet) -> dict[str, int]:
    """Map each stack's name to its number. The name is taken from that of the stack's first neuron.

    For a stack `left` that is `left.pop` in `realtime`, `left.keep` in `bounded`, and `F1.left` in `classic`.
    """
    stacks = {}
    for stack, neurons in enumerate(net.stacks):
        # A net with advice has an extra neuron `load.…` in front, which is skipped. A stack may have no
        # neurons.
        for neuron in neurons[bool(net.advice) :][:1]:
            if found := re.fullmatch(rf"(?:(.*)\.(?:pop|keep)|F1\.(.*?)){_REPEAT}", net.names[neuron]):
                stacks[found[1] or found[2]] = stack
    return stacks


def _follow_relays(net: ClipNet, roles: list[Role], ends: Iterable[int], kind: RoleKind) -> None:
    """Walk back from the neurons `ends` along positive weights, and label the relays found, in `roles`.

    Each gets this `kind`, and the state of the end that it leads to.
    """
    pending = list(ends)
    while pending:
        target = pending.pop()
        for source, weight in net.rows[target].items():
            is_unassigned = roles[source] in (Role("unknown"), Role("control"))
            if weight > 0 and is_unassigned and net.names[source].startswith(_RELAY_STARTS):
                roles[source] = Role(kind, state=roles[target].state)
                pending.append(source)


def _find_states_of_rules(net: ClipNet, roles: list[Role]) -> None:
    """Fill in the state of each rule neuron that has none yet, in `roles`.

    A machine stops in a state unless one of that state's rules applies. So a rule neuron has a negative
    weight to its state's halt neuron, or to a relay that leads there, and takes the state from that.
    """
    for target, role in enumerate(roles):
        if role.kind in ("halt", "stopping"):
            for source, weight in net.rows[target].items():
                if weight < 0 and roles[source] == Role("rule"):
                    roles[source] = replace(roles[source], state=role.state)
