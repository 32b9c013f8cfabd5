"""The case that docs/checking.md works through has the values that the proof computes."""

import re
from pathlib import Path

import pytest

import tmnn
from tmnn.clip.engines.wiring import Wiring
from tmnn.clip.proof.induction import Induction
from tmnn.clip.proof.symbolic import body_slot, cell_slot

PAGE = (Path(__file__).parents[3] / "docs" / "checking.md").read_text(encoding="utf-8")
SLOTS = {body_slot(0): "left", cell_slot(1): "cell", body_slot(1): "right"}


def table(first_heading):
    (rows,) = re.findall(rf"^\| {first_heading} \|.*\n.*\n((?:\|.*\n)+)", PAGE, re.MULTILINE)
    return [[cell.strip(" `") for cell in row.strip("|").split("|")] for row in rows.splitlines()]


def written(function):
    """In the page's notation."""
    if function.children:
        return f"{SLOTS[function.slot]}({', '.join(map(written, function.children))})"
    terms = [SLOTS[slot] if slope == 1 else f"{slope} {SLOTS[slot]}" for slot, slope in function.slopes]
    return " + ".join([str(function.constant), *terms] if function.constant or not terms else terms)


def prove(machine, net):
    """The induction, its gaps, and the activations one tick into case 2."""
    induction = Induction(machine, Wiring(net), on_work=lambda: None, entries={})
    gaps = list(induction.gaps())
    case = induction.cases[2]
    return induction, gaps, induction._network.tick(case.x, case.mask)


def successors(machine, net, number):
    """The cases that settling this one finds, if none is known yet."""
    induction, _, _ = prove(machine, net)
    count = len(induction.cases)
    induction._cases._known.clear()
    induction._ticks_to_load = 0
    induction._settle(induction.cases[number])
    return induction.cases[count:]


@pytest.fixture
def machine():
    return tmnn.parse_machine(re.search(r"```tm successor.tm\n(.*?)```", PAGE, re.DOTALL)[1])


@pytest.fixture
def net(machine):
    return tmnn.compile(machine)


def test_the_cases(machine, net):
    induction, gaps, _ = prove(machine, net)
    assert gaps == []
    assert f"has {len(net.names)} neurons" in PAGE
    numbers = {(case.state, case.rule): str(number) for number, case in enumerate(induction.cases)}
    assert table("Case") == [
        [
            str(number),
            case.state or "loading",
            str(case.rule.span.line) if case.rule else "none",
            written(case.mask),
            ", ".join(numbers[each.state, each.rule] for each in successors(machine, net, number)) or "none",
        ]
        for number, case in enumerate(induction.cases)
    ]


def test_the_tick(machine, net):
    induction, _, after = prove(machine, net)
    before = induction.cases[2].x
    assert table("Neuron") == [
        [net.names[neuron], *(written(x[neuron]) if neuron in x else "0" for x in (before, after))]
        for neuron in sorted(before.keys() | after.keys())
    ]

    pop = net.index("right.pop")
    terms = [f"{weight} · `{net.names[n]}`" for n, weight in net.rows[pop].items() if n in before]
    assert " + ".join([*terms, str(net.biases[pop])]).replace("+ -", "− ") in PAGE


def test_the_comparison(machine, net):
    induction, _, x = prove(machine, net)
    tapes = induction._tapes
    left, (cell, *right) = tapes.stacks_after(induction.cases[2].rule, induction.held)
    wanted = [tapes.by_symbol(cell, induction._offsets), *map(tapes.value_of, (left, tuple(right)), (0, 1))]
    shown = [
        induction._algebra.sum(tuple((weights[n], x[n]) for n in x if n in weights))
        for weights in [net.readout.held[1], *(dict.fromkeys(stack, 1) for stack in net.stacks)]
    ]
    assert [row[1:] for row in table("Compared")] == [
        [written(ours), written(theirs)] for ours, theirs in zip(shown, wanted, strict=True)
    ]


def test_the_wrong_weight(machine, net):
    source, target, wrong, right = re.search(
        r"weight from `(\S+)` to `(\S+)` been (\S+) in place of (\S+),", PAGE
    ).groups()
    assert str(net.weight(source=source, target=target)) == right
    induction, (gap,), x = prove(machine, net.with_weight(source=source, target=target, value=wrong))
    assert gap.case is induction.cases[2]
    assert f"would be `{written(x[net.index(target)])}`" in PAGE
    assert f'"{gap.reason}"' in PAGE


def test_the_cases_that_follow_differ_only_in_their_flags(machine, net):
    one, other = successors(machine, net, 2)
    for case, rival in [(one, other), (other, one)]:
        ((flag, value),) = case.x.items() - rival.x.items()
        assert f"`{net.names[flag]}` is {written(value)} and line {case.rule.span.line} applies" in PAGE
