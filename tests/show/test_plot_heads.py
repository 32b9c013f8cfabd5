"""The tapes and heads that a spacetime plot reads from a net are where the machine has them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.strategies import machines, words
from tmnn.clip.engines.run import Simulator
from tmnn.model.inputs import Input
from tmnn.show.plots.sampling import PlottedRun

spacetime = pytest.importorskip("tmnn.show.plots.spacetime", exc_type=ModuleNotFoundError)

TARGETS = ["realtime", "classic", "universal", "bounded"]
# Widens its tape at both ends, unevenly: no two looks at the stacks tell which end grew.
ZIGZAG = "r 1 -> 1 R r\nr _ -> 1 R s\ns _ -> 1 L l\nl 1 -> 1 L l\nl _ -> 1 R r"


def on_real_tapes(machine, loaded, head, steps):
    """Each step's heads, and the cells that are not blank, with no stacks involved."""
    tapes = [dict(enumerate(loaded.get(tape + 1, ""))) for tape in range(machine.tapes)]
    heads, state = [head] + [0] * (machine.tapes - 1), machine.start
    for _ in range(steps + 1):
        yield [(at, written(tape.items(), machine.blank)) for at, tape in zip(heads, tapes, strict=True)]
        read = tuple(tape.get(at, machine.blank) for at, tape in zip(heads, tapes, strict=True))
        if not (rule := machine.rule_for(state, read)):
            return
        for number, tape in enumerate(tapes):
            tape[heads[number]] = rule.writes[number] or read[number]
            heads[number] += "LSR".index(rule.moves[number]) - 1
        state = rule.next


def written(cells, blank):
    return {cell: symbol for cell, symbol in cells if symbol != blank}


def from_the_net(net, word, head, steps, rows):
    scene = PlottedRun(Simulator(net), Input.of(word, head).stacks_for(net), steps)
    sample = scene.sample(rows)
    strips = spacetime.tape_histories(scene, sample)
    return {
        step: [
            (s.heads[row], written(enumerate(s.rows[row][1], s.rows[row][0]), net.encoding.blank))
            for s in strips
        ]
        for row, step in enumerate(sample.rows)
    }


def compare(machine, word, *, head=0, steps, rows=50, **options):
    drawn = from_the_net(tmnn.compile(machine, **options), word, head, steps, rows)
    advice = {machine.advice.tape: machine.advice.digits} if machine.advice else {}
    real = list(on_real_tapes(machine, {1: word, **advice}, head, steps))
    assert (min(drawn), max(drawn)) == (0, len(real) - 1)
    assert drawn == {step: real[step] for step in drawn}
    return drawn


@pytest.mark.parametrize("target", TARGETS)
@settings(max_examples=8)
@given(data=st.data())
def test_random_machines(target, data):
    machine = data.draw(machines(most_tapes=1 if target == "universal" else 2, symbols="_01"))
    word, head = data.draw(words(machine)), data.draw(st.integers(0, 3))
    compare(machine, word, head=head, steps=data.draw(st.sampled_from([12, 70])), target=target)


@pytest.mark.parametrize("target", TARGETS)
def test_a_sampled_tape_that_grows_both_ways(target):
    assert len(compare(tmnn.parse_machine(ZIGZAG), "", steps=200, target=target)) <= 51


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("move", "LR")
def test_a_head_that_writes_nothing_and_outruns_the_first_padding(target, move):
    machine = tmnn.parse_machine(f"go _ -> _ {move} go\ngo 1 -> 1 S stop")
    assert compare(machine, "", steps=100, target=target)[100] == [(100 if move == "R" else -100, {})]


def test_a_long_sampled_run_on_the_fast_engine():
    compare(tmnn.load_machine("bb5"), "", steps=5_000)


def test_three_tapes_lines_and_advice(target):
    compare(tmnn.load_machine("addition3"), "101+11", steps=100, target=target)
    compare(tmnn.load_machine("increment"), "111", steps=100, target=target, io="lines")
    compare(tmnn.load_machine("lookup"), "11111", steps=100, target=target)


def test_a_pdas_stacks_keep_their_bottoms_in_place():
    drawn = from_the_net(tmnn.compile(tmnn.load_machine("brackets")), "([])", 0, 100, 50)
    assert drawn[2] == [(2, {2: "]", 3: ")"}), (-2, {-2: "[", -1: "("})]
