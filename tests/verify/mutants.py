"""Random small edits to a network: its weights, biases, initial state and metadata."""

from dataclasses import replace
from fractions import Fraction

from tmnn import TmnnError
from tmnn.levels.interface import Halt, Pace, Readout

TINY = Fraction(1, 2**40)


def mutant(net, chance):
    """One edit, or now and then two, since faults can hide each other."""
    while True:
        try:
            edited = net
            for edit in chance.choices(EDITS, WEIGHTS, k=chance.choice([1, 1, 1, 2])):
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
    return replace(net, readout=Readout(states, held))


EDITS, WEIGHTS = zip(
    *{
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
    }.items(),
    strict=True,
)
