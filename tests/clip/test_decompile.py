"""`tmnn decompile` gives back the machine that is in the weights, edited or not."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.strategies import edited, machines, pdas, words
from tmnn.api.decompiling import NoMachineError, changed_rules
from tmnn.clip.engines.run import Simulator
from tmnn.machine.bundled import bundled_machines

INCREMENT = """\
name: increment
start: right
accept: done

right 0|1 -> * R right
right _   -> _ L carry
carry 0|_ -> 1 L done
carry 1   -> 0 L carry
"""


def saved(net):
    tmnn.save_net(net, "net.npz")
    return "net.npz"


def increment(**options):
    return tmnn.compile(tmnn.load_machine("increment"), **options)


def test_a_fresh_compile_comes_back_with_its_rules(cli, target):
    outcome = cli("decompile", saved(increment(target=target)))
    assert outcome[:2] == (0, INCREMENT)
    assert outcome.err.startswith("proved: the net runs a machine of 3 states and 4 rules exactly")
    assert cli("decompile", "net.npz", "--json").json == {
        "result": "proved",
        "text": INCREMENT,
        "reason": None,
    }


# A net with guesses is refused. The slower `classic` gets one machine of each sort.
QUICK = sorted(set(bundled_machines()) - {"composite", "mirror", "decimal-addition"})
BUNDLED = [(name, "realtime") for name in QUICK]
BUNDLED += [pytest.param("decimal-addition", "realtime", marks=pytest.mark.slow)]
BUNDLED += [(name, "classic") for name in ("flip", "sort", "palindrome2", "brackets", "lookup", "bb4")]


@pytest.mark.parametrize(("name", "target"), BUNDLED)
def test_each_bundled_machine_comes_back_as_the_same_kind_and_no_longer(name, target):
    source = tmnn.load_machine(name)
    found = tmnn.decompile(net := tmnn.compile(source, target=target))
    # Only `classic` keeps its stacks of bits, and otherwise `flip` does just what a Turing machine would.
    kind = tmnn.Machine if name == "flip" and target != "classic" else type(source)
    assert (found.warnings, type(found), changed_rules(net, source, is_proved=True)) == ((), kind, [])
    assert len(found.rules) <= len(source.rules)
    for test in source.tests:
        assert tmnn.run(found, test.input, direct=True) == tmnn.run(source, test.input, direct=True)


@settings(max_examples=6)
@given(machines(most_tapes=2) | pdas(), st.data())
def test_a_random_machine_comes_back_proved(target, machine, data):
    found = tmnn.decompile(net := tmnn.compile(machine, target=target))
    assert (found.warnings, changed_rules(net, machine, is_proved=True)) == ((), [])
    word = data.draw(words(machine))
    ours, theirs = (tmnn.run(each, word, max_steps=50, direct=True) for each in (found, machine))
    assert ours == theirs


@settings(max_examples=12)
@given(st.data())
def test_whatever_is_called_proved_of_an_edited_net_is_so(target, data):
    net = data.draw(edited(increment(target=target)))
    try:
        found = tmnn.decompile(net)
    except NoMachineError:
        return
    if found.warnings:
        return
    for word in ["", "0", "1011", "111_1", "1" * 20]:
        ran = replace(tmnn.run(net, word, max_steps=80, engine="literal"), ticks=None)
        assert ran == tmnn.run(found, word, max_steps=80, direct=True)


def test_names_in_the_file_play_no_part():
    net = increment()
    anonymous = replace(net, names=tuple(f"n{index}" for index in range(len(net.names))))
    assert tmnn.decompile(anonymous) == tmnn.decompile(net)


def test_the_file_it_writes_passes_check(cli, target):
    cli("compile", "increment", "--target", target, "-o", "net.npz")
    assert cli("decompile", "net.npz", "-o", "back.tm")[:2] == (0, "")
    assert cli("check", "back.tm", "net.npz", "--json").json["result"] == "proved"
    assert "end its name in .tm" in cli("decompile", "net.npz", "-o", "back.pda").err


def test_against_shows_the_rules_that_changed(cli, target):
    Path("old.tm").write_text(INCREMENT)
    new = INCREMENT.replace("carry 1   -> 0 L carry", "carry 1 -> 1 R right").replace("0|_ ->", "0 ->")
    net = saved(tmnn.compile(tmnn.parse_machine(new), target=target))
    outcome = cli("decompile", net, "--against", "old.tm")
    assert outcome.code == 1
    assert outcome.out.splitlines() == [
        "- carry 0|_ -> 1 L done    # old.tm:7",
        "+ carry _    (stops: reject)",
        "- carry 1 -> 0 L carry    # old.tm:8",
        "+ carry 1 -> 1 R right",
    ]
    fields = cli("decompile", net, "--against", "old.tm", "--json").json
    assert (fields["result"], [change["line"] for change in fields["changes"]]) == ("proved", [7, 8])


def test_against_its_own_machine_nothing_has_changed(cli):
    outcome = cli("decompile", saved(increment()), "--against", "increment")
    assert outcome[:2] == (0, "")
    assert outcome.err.endswith("0 changes against increment\n")


def test_against_notices_another_start_and_another_verdict(cli):
    Path("old.tm").write_text(INCREMENT.replace("start: right", "start: carry").replace("accept", "reject"))
    assert cli("decompile", saved(increment()), "--against", "old.tm").out.splitlines() == [
        "- start: carry",
        "+ start: right",
        "- done *    (stops: reject)",
        "+ done *    (stops: accept)",
    ]


def test_a_leak_is_placed_where_it_first_shows(cli):
    name = "left.push.right.cell"
    net = increment().with_weight(source=name, target=name, value="1/7")
    outcome = cli("decompile", saved(net))
    assert outcome[:2] == (3, "")
    assert "in state `right`, reading `0|1`, the stack `left` holds no string of symbols" in outcome.err
    assert "a run shows it on the input `0" in outcome.err
    assert cli("decompile", "net.npz", "--json").json["text"] is None
    with pytest.raises(tmnn.TmnnError, match="no machine"):
        tmnn.decompile(net)


def test_a_state_that_an_edit_made_two_is_split_and_not_called_proved(cli):
    """The rule for `b 0` has a neuron for each side that the head comes from.

    One of them now leads to `d`.
    """
    net = tmnn.compile(tmnn.parse_machine("a 0 -> 0 R b\na 1 -> 1 L b\na _ -> _ S d\nb 0 -> 1 S c"))
    for state, value in [("state.c", 0), ("state.d", 1)]:
        net = net.with_weight(source="rule.b[0].from-left.top", target=state, value=value)
    outcome = cli("decompile", saved(net))
    assert (outcome.code, "depends on how it got there" in outcome.err) == (3, True)
    rules = [line.split() for line in outcome.out.splitlines() if line.startswith("b")]
    assert rules == [["b", "0", "->", "1", "S", "c"], ["b~2", "0", "->", "1", "S", "d"]]


def test_a_mark_that_is_only_just_above_zero_begins_no_step():
    edit = {"source": "F3.detect.carry.5[right=1]", "target": "F3.detect.carry.6", "value": "1/100"}
    assert tmnn.decompile(increment(target="classic").with_weight(**edit)) == tmnn.decompile(increment())


def test_a_harmless_edit_is_no_change_and_is_still_lifted(cli):
    net = increment().with_weight(source="left.push.right.cell", target="right.top>=0", value="1/100")
    assert cli("decompile", saved(net), "--against", "increment")[:2] == (0, "")
    run = Simulator(net).start(("", "1" * 600))
    assert run.seek(590, 600)
    assert run.is_lifted


def test_a_probe_that_feeds_nothing_is_no_obstacle():
    net = increment()
    probe = {"rows": {len(net.names): Fraction(1, 2)}, "names": "probe", "biases": 0, "initial": 1}
    probed = replace(net, **{field: (*getattr(net, field), value) for field, value in probe.items()})
    assert tmnn.decompile(probed) == tmnn.decompile(net)


@pytest.mark.parametrize("options", [{"target": "bounded"}, {"io": "lines"}])
def test_a_net_with_modules_or_lines_comes_back_proved(cli, options):
    fields = cli("decompile", saved(increment(**options)), "--json").json
    assert (fields["result"], fields["text"]) == ("proved", INCREMENT)


def test_a_net_that_is_not_proved_gets_its_machine_and_no_claim(cli):
    """No run looks at `out.done` after its first tick at 1."""
    net = increment(io="lines").with_weight(source="out.done", target="out.done", value=0)
    fields = cli("decompile", saved(net), "--json").json
    assert (fields["result"], fields["text"]) == ("undecided", f"# Not proved equal to its net.\n{INCREMENT}")
    (warning,) = tmnn.decompile(net).warnings
    assert "not proved" in warning.message


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["increment"], 2, "is not a weight file"),
        (
            ["net.npz", "--against", "palindrome2"],
            2,
            "the net has 1 tape and the blank `_`, but the machine 2 tapes",
        ),
        (["net.npz", "--against", "sort"], 2, "no code for the symbol"),
        (["net.npz", "--format", "tm"], 2, "does not apply without --against"),
        (["universal.npz"], 2, "has no rules to decompile"),
    ],
)
def test_what_it_cannot_do_it_says(cli, arguments, code, message):
    saved(increment())
    tmnn.save_net(increment(target="universal"), "universal.npz")
    outcome = cli("decompile", *arguments)
    assert outcome[:2] == (code, "")
    assert message in outcome.err
