"""What the commands and the public functions do with a trained net."""

import shlex

import numpy as np
import pytest

import tmnn
from tests.stock.trained import nets
from tests.stock.trained.nets import STORED, regex
from tmnn.stock.trained.dfa import Dfa, dfa_of, machine_of

ANBN = """
start: next
accept: yes
input: a b
next a -> _ R right
next _ -> _ S yes
right a|b -> * R right
right _ -> _ L last
last b -> _ L left
left a|b -> * L left
left _ -> _ R next
"""
LAST_BIT = """
accept: done
for last in 0|1:
    q({last}) 0 -> _ R q(0)
    q({last}) 1 -> _ R q(1)
q(0) _ -> n R o
o _ -> o S done
q(1) _ -> y S done
"""


@pytest.fixture
def saved(tmp_path):
    def save(net):
        tmnn.save_net(net, tmp_path / "net.npz")
        return "net.npz"

    return save


def test_the_stored_file_opens_whole_runs_and_is_proved(cli, tmp_path):
    tmnn.save_net(tmnn.load_net(STORED), tmp_path / "again.npz")
    with np.load(STORED) as old, np.load(tmp_path / "again.npz") as new:
        assert all(np.array_equal(old[name], new[name]) for name in {*old, *new})
    assert [cli("run", STORED, "--input", word).code for word in ("", "1010", "101", "0110")] == [0, 0, 1, 1]
    assert (
        cli("inspect", STORED, "--json").json.items()
        >= {"target": "trained", "cell": "lstm", "units": 16}.items()
    )
    assert "reject accept" in cli("inspect", STORED).out
    outcome = cli("check", "regex:(10)*", STORED)
    assert (outcome.code, outcome.out.split(":")[0]) == (0, "proved")


def test_a_drift_is_found_at_its_first_length_and_can_be_repeated(cli, saved):
    net = nets.flip_flop(0.97)
    first = next(n for n in range(200) if tmnn.run(net, "1" + "0" * n).verdict == "reject")
    outcome = cli("check", "regex:0*1[01]*", saved(net), "--json")
    found = outcome.json["counterexample"]
    assert (outcome.code, found["input"]) == (1, "1" + "0" * first)
    assert first > 64
    again = cli(*shlex.split(found["repeat"])[1:])
    assert again.code == 1
    assert f"wrong on a word of {first + 1} symbols" in again.out
    assert "machine: accept\n  net:     reject" in again.out
    assert cli("check", "regex:0*1[01]*", "net.npz", "--no-proof").code == 1


def test_only_a_pass_is_true():
    machine = regex("0*1[01]*")
    assert not tmnn.check(machine, nets.flip_flop(0.5))
    undecided = tmnn.check(machine, nets.flip_flop(0.999))
    assert (undecided.result, bool(undecided)) == ("undecided", False)
    assert tmnn.check(machine, nets.flip_flop(0.999), proof=False)


def test_without_a_search_a_wrong_net_is_still_not_proved():
    report = tmnn.check(regex("0*1[01]*"), nets.flip_flop(0.975), random=0)
    assert report.result in ("undecided", "differs")


def test_a_word_that_rounding_decides_is_no_counterexample():
    net = nets.net_of("relu", [[1, 1], [1, 1]], np.zeros((2, 2)), [0, 0], [[1e8, -1e8]], [0], h0=[[1, 0]])
    assert tmnn.check(regex("[01]*"), net, input="1").result == "undecided"


def test_a_gate_that_is_almost_shut_still_passes_a_sign():
    """In PyTorch the logit is ±1e-11, by the last symbol. Other float32 might lose that."""
    inputs = [[0, 0], [0, 0], [-3, 3], [0, 0]]
    net = nets.net_of("lstm", inputs, np.zeros((4, 1)), [10, -10, 0, -25], [[1]], [0])
    assert [tmnn.run(net, word).verdict for word in ("01", "10")] == ["accept", "reject"]
    assert tmnn.check(regex("[01]*1"), net).result == "undecided"


@pytest.mark.parametrize(
    "net",
    [
        # (h − n)·z + n loses h beside n = 1, and (1 − z)·n + z·h keeps it.
        nets.net_of("gru", np.zeros((3, 2)), np.zeros((3, 1)), [0, 30, 30], [[1]], [0], h0=[[1e-9]]),
        # The sum is 0 or 1, by the order of adding.
        nets.net_of("relu", [[1e8, 1e8]], [[1]], [-1e8], [[1]], [-0.5], h0=[[1]]),
    ],
)
def test_a_value_that_a_sum_loses_makes_no_counterexample(net):
    assert "differs" not in {tmnn.check(regex(each), net, input="1").result for each in ("0|1", "0|11")}


def test_a_slow_machine_is_still_asked_where_the_nets_answer_changes(tmp_path, monkeypatch):
    monkeypatch.setattr("tmnn.stock.trained.checking._MOST_SYMBOLS", 60_000)
    (tmp_path / "ambiguous.cfg").write_text("S -> a S b | S b | ε")
    # It counts the a's that no b has matched, but forgets a little of that count at each symbol.
    net = nets.net_of("relu", [[1, -1]], [[0.9997]], [0], [[-1]], [0.5], alphabet="ab")
    misses = ("a" * (n + 1) + "b" * n for n in range(1, 99))
    first = next(word for word in misses if tmnn.run(net, word).verdict == "accept")
    report = tmnn.check(tmnn.load_machine(tmp_path / "ambiguous.cfg"), net, only="a*b*", proof=False)
    assert (report.counterexample.input, len(first) > 64) == (first, True)


@pytest.mark.parametrize("ceiling", [3, 37])
def test_a_counter_is_searched_along_the_machines_own_words(ceiling):
    report = tmnn.check(tmnn.parse_machine(ANBN), nets.counter(ceiling))
    assert report.counterexample.input == "a" * (ceiling + 1) + "b" * ceiling


def test_a_machine_that_is_no_finite_automaton_is_never_proved(cli, saved, tmp_path, monkeypatch):
    monkeypatch.setattr("tmnn.stock.trained.checking.LONGEST", 41)
    (tmp_path / "anbn.cfg").write_text("S -> a S b | ε")
    outcome = cli("check", "anbn.cfg", saved(nets.counter(1000)), "--json")
    assert (outcome.code, outcome.json["searched"]) == (3, 41)
    assert "finite automaton" in outcome.json["reason"]


def test_outputs_are_compared_with_classes(cli, saved):
    machine = tmnn.parse_machine(LAST_BIT)
    assert tmnn.check(machine, nets.last_symbol(["no", "y"])).result == "proved"
    assert tmnn.check(machine, nets.last_symbol(["no", "n"])).counterexample.input == "1"
    assert cli("run", saved(nets.last_symbol(["no", "y"])), "--input", "10").out == "no\n"
    outcome = cli("check", "chomsky/parity-check", saved(nets.last_symbol(["0", "1"])))
    assert '"10"\n  machine: output "1"\n  net:     output "0"' in outcome.out


def test_verdicts_are_not_compared_with_a_machine_that_answers_by_output(cli, saved, tmp_path):
    (tmp_path / "untested.tm").write_text(LAST_BIT)
    always = nets.net_of("rnn", [[0, 0]], [[0]], [0], [[0]], [1])
    for machine in ("chomsky/parity-check", "untested.tm"):
        outcome = cli("check", machine, saved(always))
        assert (outcome.code, "classes=" in outcome.err) == (2, True)
    assert tmnn.check(regex("[01]*"), always).result == "proved"
    deciding = tmnn.parse_machine(LAST_BIT.replace("o _ -> o S done", ""))
    assert tmnn.check(deciding, nets.last_symbol()).result == "proved"


def test_compare_leaves_a_trained_net_to_check(cli, saved):
    net = nets.flip_flop(0.97)
    outcome = cli("compare", "regex:0*1[01]*", saved(net))
    assert (outcome.code, "tmnn check" in outcome.out) == (2, True)
    for pair in [(lambda word: "1" in word, net), (net, regex("0*1[01]*"))]:
        with pytest.raises(tmnn.TmnnError, match="trained net"):
            tmnn.compare(*pair, alphabet="01")


def test_an_output_that_keeps_the_input_is_not_taken_for_a_class():
    """A 0 stays on the tape, though the states and the last write are those of a right machine."""
    machine = tmnn.parse_machine(LAST_BIT.replace("0 -> _ R q(0)", "0 -> 0 R q(0)"))
    assert tmnn.check(machine, nets.last_symbol(["no", "y"]), max_length=0, random=0).result != "proved"


def test_only_leaves_words_out_of_the_search_and_the_proof(cli, saved):
    assert "--only '.+'" in cli("check", "regex:([01]*1)?", saved(nets.last_symbol())).out
    outcome = cli("check", "regex:([01]*1)?", "net.npz", "--only", ".+")
    assert (outcome.code, "only:    inputs that match .+" in outcome.out) == (0, True)
    assert tmnn.check(regex("[01]*11"), nets.last_symbol(), only="(00|11)*").result == "proved"
    assert tmnn.check(regex("[01]*11"), nets.last_symbol(), only="[^01]*").result == "undecided"
    report = tmnn.check(regex("[01]*11"), nets.last_symbol(), only="(00|11)*|1{90}01")
    assert report.counterexample.input == "1" * 90 + "01"


@pytest.mark.parametrize("classes", [("reject", "accept"), ("no", "y"), ("_", "reject")])
def test_decompile_gives_a_machine_that_answers_alike(classes):
    net = nets.last_symbol(classes)
    machine = tmnn.decompile(net)
    assert not machine.warnings
    for word in ("", "1", "10", "0101"):
        ours, theirs = tmnn.run(net, word), tmnn.run(machine, word, direct=True)
        assert (ours.verdict, ours.output) == (theirs.verdict, theirs.output)


def test_decompile_is_minimal_or_says_where_it_stops_holding(cli, saved):
    outcome = cli("decompile", STORED, "-o", "found.tm")
    assert (outcome.code, "automaton of 3 states" in outcome.err) == (0, True)
    assert tmnn.compare(regex("(10)*"), tmnn.load_machine("found.tm")).result == "equivalent"
    outcome = cli("decompile", saved(nets.flip_flop(0.97)), "--json")
    assert (outcome.code, outcome.json["result"]) == (3, "undecided")
    word = outcome.json["reason"].split('"')[1]
    found = tmnn.parse_machine(outcome.json["text"])
    assert tmnn.run(found, word, direct=True).verdict != tmnn.run(nets.flip_flop(0.97), word).verdict
    assert {"q1", "q2"} & set(found.states) == {"q1"}


def test_in_python_an_automaton_that_is_not_proved_comes_only_with_an_error():
    with pytest.raises(tmnn.TmnnError, match="stops holding") as caught:
        tmnn.decompile(nets.flip_flop(0.97))
    assert tmnn.run(caught.value.machine, "010", direct=True).verdict == "accept"


def test_an_automaton_survives_minimising_and_becoming_a_machine():
    random, classes = np.random.default_rng(0), ("reject", "accept", "ab")
    for size in range(1, 12):
        dfa = Dfa(random.integers(size, size=(size, 2)), random.integers(3, size=size))
        doubled = Dfa(np.vstack([dfa.moves + size, dfa.moves]), np.tile(dfa.answers, 2))
        again = dfa_of(machine_of(doubled, "01", classes, "_"), "01", classes, regex("[01]*")).minimal()
        assert all(map(np.array_equal, again, dfa.minimal()))
        word = random.integers(2, size=40)
        assert list(again.answers[again.states_along(word)]) == list(dfa.answers[dfa.states_along(word)])


def test_the_plot_has_the_states_and_the_counterexample(cli, saved, tmp_path):
    assert cli("plot", saved(nets.flip_flop(0.97)), "-o", "net.svg").code == 0
    picture = (tmp_path / "net.svg").read_text()
    for text in ("q0 answers reject", "q1 answers accept", "counterexample", "It fails on a word"):
        assert text in picture
    (axes,) = tmnn.plot(tmnn.load_net(STORED), input="10100").axes
    assert max(len(line.get_xdata()) for line in axes.lines) == 6


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run NET --input 012", "no input line for `2`"),
        ("run NET --input 0_1", "no input line for `_`"),
        ("run NET --input 01 --head 1", "leave out --head"),
        ("check regex:[012]* NET", "--only '.*'"),
        ("check regex:ab NET", "no input line for the machine's symbol `a`"),
        ("check bb2 NET", "the machine's blank"),
        ("check regex:(10)* NET --input 1 --only 0", "does not match"),
        ("decompile NET --against increment", "no rules to compare"),
        ("export NET -o net.onnx", "`trained` has no"),
        ("plot NET --kind weights -o net.svg", "`hidden`"),
        ("plot increment --kind hidden -o net.svg", "`hidden`"),
    ],
)
def test_what_makes_no_sense_is_refused(cli, command, message):
    outcome = cli(*[STORED if word == "NET" else word for word in command.split()])
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err


def test_a_bare_state_dict_gets_a_hint(cli):
    from safetensors.numpy import save_file

    weights = {"weight_hh_l0": np.ones((2, 2), np.float32)}
    np.savez("net.npz", **weights)
    save_file(weights, "net.safetensors")
    for name in ("net.npz", "net.safetensors"):
        assert "tmnn.from_torch" in cli("check", "increment", name).err
    with pytest.raises(TypeError, match="from_torch"):
        tmnn.check(regex("1*"), weights)
