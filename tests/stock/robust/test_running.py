"""A robust net runs its machine for as long as that fits, and says so when it does not."""

import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests import strategies
from tests.stock.robust.test_proof import mutants, noisy
from tests.test_released import digest_of
from tmnn.kernel import kernel_name
from tmnn.stock.cells import CELLS
from tmnn.stock.robust import running
from tmnn.stock.robust.margin import analyse

FLIP_TO_X = "go 0 -> 1 R go\ngo 1 -> 0 R go\ngo y -> * R go\ngo x -> * S end"


def robust(machine, **options):
    return tmnn.compile(tmnn.load_machine(machine), target="robust", **options)


def outcome(result):
    return result.verdict, result.state, result.steps, result.tapes


@st.composite
def streams(draw):
    """Machines that move right, but for a last step."""
    machine = draw(strategies.machines(most_tapes=1))
    rules = (replace(rule, moves=("S" if rule.next == "done" else "R",)) for rule in machine.rules)
    return replace(machine, rules=tuple(rules))


@settings(max_examples=25)
@given(strategies.machines() | strategies.pdas() | streams(), st.integers(2, 7), st.data())
def test_a_random_machine_is_proved_and_runs_rightly_or_out_of_cells(machine, cells, data):
    net = tmnn.compile(machine, target="robust", cells=cells)
    net = net.with_weights(net.weights.as_cell(CELLS[data.draw(st.sampled_from(list(CELLS)))]))
    assert tmnn.check(machine, net, max_length=1, random=0, max_steps=12).result == "proved"
    word, further = (data.draw(strategies.words(machine, longest)) for longest in (8, 2))
    options = {"head": data.draw(st.integers(0, 2)), "tapes": {2: further} if machine.tapes > 1 else {}}
    found = tmnn.run(net, word, max_steps=20, **options)
    if found.verdict == "memory":
        assert max(len(word), len(further), options["head"] + 1) + found.steps >= cells
    else:
        assert outcome(found) == outcome(tmnn.run(machine, word, max_steps=20, direct=True, **options))


@pytest.mark.parametrize("name", ["palindrome2", "brackets", "chomsky/binary-addition", "bb4", "rogozhin"])
def test_bundled_machines_are_proved(name):
    report = tmnn.check(tmnn.load_machine(name), target="robust", cells=8, max_length=1, random=0)
    assert (report.result, report.cells) == ("proved", 8)


def test_the_busy_beaver_needs_just_its_14_cells():
    assert outcome(tmnn.run(robust("bb4", cells=14))) == outcome(tmnn.run(tmnn.load_machine("bb4")))
    assert tmnn.run(robust("bb4", cells=13)).verdict == "memory"


@pytest.mark.parametrize(
    ("word", "steps"),
    [("1111", 3), ("11111", 0), ("1" * 100_000, 0)],
    ids=["a step", "the input", "a long one"],
)
def test_a_full_ring_is_reported(cli, word, steps):
    ran = cli("run", "increment", "--target", "robust", "--cells", 4, "--input", word, "--json")
    assert (ran.code, ran.json["verdict"], ran.json["steps"], ran.json["output"]) == (
        3,
        "memory",
        steps,
        None,
    )
    assert "a tape needs more than 4 cells" in ran.err


@pytest.mark.parametrize("target", ["robust", "ntm"])
@pytest.mark.parametrize(("word", "steps"), [("1111", [0, 1, 2, 3]), ("11111", [])])
def test_a_trace_from_python_says_so_too(target, word, steps):
    net, seen = tmnn.compile(tmnn.load_machine("increment"), target=target, cells=4), []
    with pytest.raises(tmnn.TmnnError, match="cells"):
        seen.extend(step.step for step in tmnn.trace(net, word))
    assert seen == steps
    assert len(list(tmnn.trace(net, "111", last=2))) == 3


def test_it_is_a_neuron_that_reports_it():
    net = robust("increment", cells=4)
    net.weights.bias_hh[net.layout.full] = -1e3
    assert [result.verdict for result in tmnn.run_each(net, ["10", "1111", "11111"])] == [
        "accept",
        "undecodable",
        "undecodable",
    ]


@pytest.mark.skipif(kernel_name() != "native", reason="the circuit is ticked only in C")
@pytest.mark.parametrize(("cell", "soft"), [("rnn", False), ("rnn", True), ("gru", True), ("lstm", False)])
@pytest.mark.parametrize(("name", "word"), [("bb4", ""), ("chomsky/parity-check", "0111" * 20)])
def test_the_native_circuit_gives_the_bits_that_floats_do_on_edited_weights(
    monkeypatch, name, word, cell, soft
):
    monkeypatch.setattr(running, "_TICKS_IN_FLOATS", 3)
    net, stacks, with_margin, runs = robust(name, cells=14, soft=soft), ("11", word), 0, set()
    for mutant in [net, noisy(net, 1e-4), noisy(net, 0.3), *mutants(net, 12)]:
        weights = mutant.weights.as_cell(CELLS[cell])
        in_floats = [
            (h > 0).tobytes() for h in islice(running.hidden_states(weights, net.layout, stacks), 120)
        ]
        assert list(islice(running._bit_states(weights, net.layout, stacks), 120)) == in_floats
        with_margin += analyse(weights) is not None
        runs.add(tuple(in_floats))
    assert (2 <= with_margin < 15, len(runs) > 3) == (True, True)


def test_a_long_run_is_the_machine_s():
    found = tmnn.run(robust("bb5", cells=128), max_steps=2_000)
    assert outcome(found) == outcome(tmnn.run(tmnn.load_machine("bb5"), max_steps=2_000, direct=True))


def test_blanks_left_behind_give_their_cells_back():
    word = "0010111"
    assert tmnn.run(robust("chomsky/reverse-string", cells=8), word).output == word[::-1]
    wanderer = tmnn.compile(tmnn.parse_machine("go _ -> * L go"), target="robust", cells=2)
    assert tmnn.run(wanderer, max_steps=50).verdict == "limit"


def test_a_stack_holds_just_its_cells():
    net = tmnn.compile(
        tmnn.parse_machine("stacks: s\ngo * -> push x go", format="pda"), target="robust", cells=5
    )
    assert outcome(tmnn.run(net, ""))[::2] == ("memory", 5)


def test_parity_takes_a_symbol_a_tick_at_any_length():
    net, word = robust("chomsky/parity-check", cells=2), "1" + "0110" * 2_500
    result = tmnn.run(net, word)
    assert (result.output, result.ticks, tmnn.inspect(net)["cells"]) == ("1", len(word) + 4, None)


def test_a_stream_keeps_what_it_has_not_read_and_stops_at_the_limit():
    net = tmnn.compile(tmnn.parse_machine(FLIP_TO_X), target="robust")
    assert net.layout.memory == "stream"
    assert outcome(tmnn.run(net, "01yx01")) == ("halt", "end", 4, ("10yx01",))
    assert outcome(tmnn.run(net, "0101", max_steps=2)) == ("limit", "go", 2, ("1001",))
    assert tmnn.run(net, "0101", max_steps=4).verdict == "halt"


def test_a_machine_that_reads_a_cell_twice_gets_a_ring():
    net = tmnn.compile(tmnn.parse_machine("a 0 -> 1 S a\na 1 -> * R a"), target="robust", cells=4)
    assert (net.layout.memory, tmnn.run(net, "010").output) == ("rings", "111")


def test_trace_shows_the_steps_of_the_machine(cli):
    options = "trace", "chomsky/reverse-string", "--input", "011", "--json"
    traced, direct = cli(*options, "--target", "robust", "--cells", 6), cli(*options, "--direct")
    assert [(line["state"], line["stacks"]) for line in traced.lines] == [
        (line["state"], line["stacks"]) for line in direct.lines
    ]
    assert [line["tick"] for line in traced.lines[:3]] == [6, 10, 14]


@pytest.mark.parametrize("cells", [1, 3_000, 10**15])
def test_too_few_cells_or_too_many_are_refused(cli, cells):
    assert cli("compile", "increment", "--target", "robust", "--cells", cells).code == 2


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("robust-1.npz", "increment --cells 8"), ("robust-stream-1.npz", "chomsky/parity-check")],
)
def test_a_stored_file_opens_and_a_compile_still_gives_its_bytes(cli, samples, name, arguments):
    assert cli("check", arguments.split()[0], samples / name, "--max-length", 2).out.startswith("proved")
    cli("compile", *arguments.split(), "--target", "robust", "-o", "net.npz")
    assert digest_of("net.npz") == digest_of(samples / name)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda file: file.pop("bias_hh_l0"), "`bias_hh_l0` is missing"),
        (lambda file: file["weight_hh_l0"].fill(np.nan), "finite numbers"),
        (lambda file: file["meta"].update(cell="gru"), "has the shape"),
        (lambda file: file["meta"].update(format=2), "upgrade tmnn"),
        (lambda file: file["meta"].update(requires=["robust", "wings"]), "requires `wings`"),
        (lambda file: file["meta"].update(step=10**6), "`meta.step` is out of range"),
        (lambda file: file["meta"].update(step=file["meta"]["full"]), "two meanings"),
        (lambda file: file["meta"].update(alphabet=["_", "_", "1"]), "different symbols"),
        (lambda file: file["meta"].update(holders=[]), "`meta.holders` is not a table"),
        (lambda file: file["meta"]["holders"][0][3].pop(), "`meta.holders` is not a table"),
        (lambda file: file["meta"].update(memory="stacks"), "`meta.holders` is not a table"),
    ],
)
def test_a_damaged_file_is_refused(cli, samples, edit, message):
    with np.load(samples / "robust-1.npz") as archive:
        file = {**archive, "meta": json.loads(archive["meta"].item())}
    edit(file)
    np.savez("net.npz", **file | {"meta": json.dumps(file["meta"])})
    ran = cli("run", "net.npz", "--input", "1")
    assert (ran.code, message in ran.err) == (2, True), ran.err
