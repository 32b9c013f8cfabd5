"""Random small edits to a network: its weights, biases, initial state, metadata, modules and lines."""

from dataclasses import replace
from fractions import Fraction

from tmnn import TmnnError
from tmnn.clip.encoding import expansion, whole_number
from tmnn.clip.network import Pace
from tmnn.model.tapes import Halt

TINY = Fraction(1, 2**40)


def mutant(net, chance):
    """One edit, or now and then two, since faults can hide each other."""
    edits = EDITS | (MEMORY_EDITS if net.memory else LINES_EDITS if net.lines else {})
    edits |= PROGRAM_EDITS if net.readout.counter else {}
    while True:
        try:
            edited = net
            for edit in chance.choices([*edits], [*edits.values()], k=chance.choice([1, 1, 1, 2])):
                edited = edit(edited, chance)
        except TmnnError:
            continue  # no longer a network
        if edited != net:
            return edited


def with_neuron(net, name, weights, bias=0):
    row = {(len(net.names) if source == name else net.index(source)): w for source, w in weights.items()}
    return replace(
        net,
        names=(*net.names, name),
        rows=(*net.rows, row),
        biases=(*net.biases, bias),
        initial=(*net.initial, 0),
    )


def _changed(value, chance):
    step = chance.choice([1, 1, 2, TINY, TINY, Fraction(1, 3), Fraction(1, 8), Fraction(1, 2**200)])
    return chance.choice([0, -value, 2 * value, value + step, value - step, value + step, value - step])


def _with(items, position, item):
    return (*items[:position], item, *items[position + 1 :])


def _weight(net, chance):
    target, source = chance.choice([(i, j) for i, row in enumerate(net.rows) for j in row])
    value = _changed(net.rows[target][source], chance)
    return net.with_weight(source=net.names[source], target=net.names[target], value=value)


def _new_weight(net, chance):
    source, target = chance.choices(net.names, k=2)
    return net.with_weight(source=source, target=target, value=_changed(0, chance))


def _column(net, chance):
    """The same change from every neuron of a sum, which keeps them alike."""
    target = chance.choice(net.names)
    change = _changed(0, chance)
    for source in chance.choice(net.stacks):
        value = net.weight(source=net.names[source], target=target) + change
        net = net.with_weight(source=net.names[source], target=target, value=value)
    return net


def _row(net, chance):
    neuron, factor = (
        chance.randrange(len(net.names)),
        chance.choice([2, 3, Fraction(1, 2), 1 + TINY, 1 - TINY]),
    )
    row = {source: weight * factor for source, weight in net.rows[neuron].items()}
    biases = _with(net.biases, neuron, net.biases[neuron] * factor)
    return replace(net, rows=_with(net.rows, neuron, row), biases=biases)


def _bias(net, chance):
    name = chance.choice(net.names)
    return net.with_bias(name, _changed(net.bias(name), chance))


def _initial(net, chance):
    neuron = chance.randrange(len(net.names))
    return replace(net, initial=_with(net.initial, neuron, _changed(net.initial[neuron], chance)))


def _halts(net, chance):
    states = list(net.readout.states.values())
    stray = Halt(
        chance.randrange(len(net.names)), chance.choice(states), chance.choice(["accept", "reject", "halt"])
    )
    if not net.halts:
        return replace(net, halts=(stray,))
    position, field = chance.randrange(len(net.halts)), chance.choice(Halt._fields)
    changed = net.halts[position]._replace(**{field: getattr(stray, field)})
    options = [_with(net.halts, position, changed), net.halts[1:], (stray, *net.halts), (*net.halts, stray)]
    return replace(net, halts=chance.choice(options))


def _stacks(net, chance):
    stack = chance.randrange(len(net.stacks))
    neurons = chance.sample(net.stacks[stack], k=len(net.stacks[stack]))
    members = chance.choice([neurons, neurons[1:], [*net.stacks[stack], chance.randrange(len(net.names))]])
    return replace(net, stacks=chance.choice([_with(net.stacks, stack, tuple(members)), net.stacks[::-1]]))


def _encoding(net, chance):
    codes = dict(net.encoding.codes)
    one, other = chance.sample(sorted(codes), k=2)
    swapped = codes | {one: codes[other], other: codes[one]}
    shifted = codes | {one: (codes[one][0] + chance.choice([1, -1]), *codes[one][1:])}
    change = chance.choice(
        [{"codes": swapped}, {"codes": shifted}, {"base": 2 * net.encoding.base}, {"blank": one}]
    )
    return replace(net, encoding=replace(net.encoding, **change))


def _timing(net, chance):
    pace = Pace(
        max(1, net.pace.per_step - chance.choice([0, 1, 4])), max(0, net.pace.extra - chance.randrange(3))
    )
    return chance.choice([replace(net, pace=pace), replace(net, pad=chance.randrange(3))])


def _readout(net, chance):
    states, held = dict(net.readout.states), dict(net.readout.held)
    neuron = chance.choice([chance.choice(list(states)), chance.randrange(len(net.names))])
    if held and chance.random() < 0.5:
        stack = chance.choice(list(held))
        held[stack] = {**held[stack], chance.choice([neuron, *held[stack]]): chance.randrange(4)}
    elif chance.random() < 0.5:
        states[neuron] = chance.choice(list(states.values()))
    elif len(states) > 1:
        states.pop(neuron, None)
    return replace(net, readout=net.readout._replace(states=states, held=held))


def _steeper(net, chance):
    """This leaves a bit as it is in exact arithmetic, and gives its sum more to hold."""
    neuron, factor = chance.randrange(len(net.names)), 2 ** chance.randrange(1, 24) + chance.randrange(2)
    row = {source: weight * factor for source, weight in net.rows[neuron].items()}
    biases = _with(net.biases, neuron, net.biases[neuron] * factor)
    return replace(net, rows=_with(net.rows, neuron, row), biases=biases)


def _modules(net, chance):
    chunk, modules = net.memory.chunk, net.memory.modules
    stack, other = chance.sample(range(len(modules)), k=2)
    field = chance.choice(["push", "pop"])
    stray = modules[stack]._replace(**{field: chance.randrange(len(net.names))})
    crossed = modules
    for one, theirs in [(stack, other), (other, stack)]:
        crossed = _with(crossed, one, modules[one]._replace(**{field: getattr(modules[theirs], field)}))
    change = chance.choice(
        [
            {"chunk": max(1, chunk + chance.choice([1, -1]))},
            {"modules": _with(modules, stack, stray)},
            {"modules": crossed},
        ]
    )
    return replace(net, port=replace(net.memory, **change))


def _into_a_module(net, chance):
    """Such a fault may lie in the module, unseen, for many steps."""
    target = chance.choice(net.memory.neurons)
    source = net.names[chance.choice([*net.rows[target], chance.randrange(len(net.names))])]
    value = _changed(net.weight(source=source, target=net.names[target]), chance)
    return net.with_weight(source=source, target=net.names[target], value=value)


def _line_weight(net, chance):
    weights = net.lines.weights
    neuron = chance.choice([chance.choice(list(weights)), chance.randrange(len(net.names))])
    row = dict(weights.get(neuron, {}))
    line = chance.choice([*row, chance.randrange(len(net.lines.symbols) + 1)])
    row[line] = _changed(row.get(line, 0), chance)
    row = {line: weight for line, weight in row.items() if weight}
    return replace(net, port=replace(net.lines, weights={**weights, neuron: row}))


def _lines(net, chance):
    lines, stray = net.lines, chance.randrange(len(net.names))
    shuffled = tuple(chance.sample(lines.symbols, k=len(lines.symbols)))
    moved = chance.choice(list(lines.data))
    change = chance.choice(
        [
            {"symbols": shuffled},
            {"data": dict(zip(lines.data, shuffled, strict=True))},
            {"data": {stray if neuron == moved else neuron: symbol for neuron, symbol in lines.data.items()}},
            {"latency": lines.latency + chance.choice([1, -1])},
            {"valid": stray},
            {"done": stray},
        ]
    )
    return replace(net, port=replace(lines, **change))


def _program(net, chance):
    """Change an instruction, or add or drop one or two, or swap two. An even digit is no instruction."""
    whole, _, base = net.readout.counter
    digits = list(expansion(*Fraction(net.initial[whole]).as_integer_ratio(), base) or "\1")
    at, new = chance.randrange(len(digits)), chr(chance.choice([1, 1, 3, 5, 7, 9, 11, 13, 15, 0, 4]))
    old = digits[at : at + 2]
    digits[at : at + 2] = chance.choice(
        [[new, *old[1:]], [new, *old[1:]], old[::-1], [new, *old], ["\1", "\1", *old], old[1:], []]
    )
    value = Fraction(whole_number("".join(digits), base), base ** len(digits))
    pace = Pace(len(digits) + 1, extra=len(digits) + 5)
    return replace(net, initial=_with(net.initial, whole, value), pace=pace)


# Each edit, and how often it is made.
EDITS = {
    _weight: 8,
    _new_weight: 4,
    _column: 3,
    _row: 2,
    _bias: 3,
    _initial: 2,
    _halts: 1,
    _stacks: 1,
    _encoding: 1,
    _timing: 1,
    _readout: 2,
}
MEMORY_EDITS = {_steeper: 6, _modules: 2, _into_a_module: 3}
PROGRAM_EDITS = {_program: 24}
LINES_EDITS = {_line_weight: 4, _lines: 3}
