from dataclasses import replace
from itertools import cycle
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.clip.proof.mutants import with_neuron
from tmnn.clip.ports import Port

# Puts a digit of advice in place of each x.
COPY = """
advice: 2 "0110"
copy x,0 -> 0,* R,R copy
copy x,1 -> 1,* R,R copy
test "xx" -> "01"
"""


@pytest.fixture
def machine(cli):
    Path("copy.tm").write_text(COPY)
    return tmnn.parse_machine(COPY)


@pytest.mark.parametrize("target", ["realtime", "classic"])
@settings(max_examples=12)
@given(digits=st.text("01", max_size=40), length=st.integers(0, 40))
def test_a_weight_a_stream_and_the_machine_agree(target, digits, length):
    machine, word = tmnn.parse_machine(COPY), "x" * length
    net = tmnn.compile(machine, target=target, advice=digits)
    result = tmnn.run(net, word, engine="literal")
    if length < len(digits):
        assert (result.output, result.advice_digits) == (digits[:length], length + 1)
    else:
        assert (result.verdict, result.output) == ("advice", None)
    assert tmnn.run(net, word, engine="fast") == result
    assert tmnn.run(tmnn.compile(machine, target=target), word, advice=digits) == result
    assert tmnn.run(machine, word, advice=digits, direct=True) == replace(result, ticks=None)


def test_endless_advice_is_read_on_demand(machine):
    assert tmnn.run(machine, "x" * 3000, advice=cycle("011")).output == "011" * 1000


def test_long_advice_survives_the_file(machine, cli):
    Path("advice.txt").write_bytes(b"\xef\xbb\xbf" + b"01 1\r\n" * 3_000)
    assert cli("compile", "copy.tm", "--advice", "advice.txt").code == 0
    result = cli("run", "copy.npz", "--input", "x" * 8_999, "--json").json
    assert (result["output"], result["advice_digits"]) == (("011" * 3_000)[:-1], 9_000)
    assert cli("check", "copy.tm", "copy.npz", "--json").json["result"] == "proved"


@pytest.mark.parametrize("command", ["run", "trace"])
def test_running_out_exits_3(machine, cli, command):
    assert "4 digits of advice mattered" in cli(command, "copy.tm", "--input", "xxx").err
    outcome = cli(command, "copy.tm", "--input", "xxxx")
    assert outcome.code == 3
    assert "ran out after 4 digits" in outcome.err


def test_a_bad_digit_matters_only_once_it_is_reached(machine, cli):
    assert cli("run", "copy.tm", "--input", "xx", "--advice", "-", stdin="101?").out == "10\n"
    outcome = cli("run", "copy.tm", "--input", "xxx", "--advice", "-", stdin="101?")
    assert outcome.code == 2
    assert "digit 4 of the advice" in outcome.err


@pytest.mark.parametrize(
    "change", [{"source": "advice", "target": "left1.pop"}, {"source": "advice", "target": "advice"}]
)
def test_an_advice_neuron_that_does_more_is_not_proved(machine, change):
    assert tmnn.check(machine, tmnn.compile(machine).with_weight(**change, value="1/8")).result == "differs"


def test_the_header_reads_back(machine):
    assert tmnn.parse_machine(tmnn.convert(machine, "pda").text).advice == machine.advice == (2, "0110")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("advice: 2\np 0,0 -> 0,1 R,R p", "changes the advice tape"),
        ("advice: 2\np 0,0 -> 0,* R,L p", "changes the advice tape"),
        ("advice: 1\np 0,0 -> *,* R,R p", "tape 1 cannot hold advice"),
        ('advice: 2 "0_"\np 0,0 -> *,* R,R p', "digit 2 of the advice"),
        ("advice: two\np 0,0 -> *,* R,R p", "takes a tape's number"),
    ],
)
def test_bad_declarations(text, says):
    with pytest.raises(tmnn.TmnnError, match=rf"<text>:\d:\d+: error: .*{says}"):
        tmnn.parse_machine(text)


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "increment", "--advice", "-"],
        ["run", "copy.tm", "--tape", "2=01"],
        ["run", "copy.tm", "--advice", "missing.txt"],
        ["compile", "increment", "--advice", "-"],
        ["compile", "copy.tm", "--io", "lines"],
        ["convert", "copy.tm", "--to", "tmsim"],
    ],
)
def test_bad_usage(machine, cli, arguments):
    assert cli(*arguments, stdin="01").code == 2


class TestCheckingEditedAdvice:
    def test_other_digits_are_proved_and_the_report_says_so(self, machine):
        report = tmnn.check(machine, tmnn.compile(machine, advice="0100"))
        assert report.result == "proved"
        assert report.advice.endswith("differ from its own at digit 3")

    def test_a_dead_neuron_that_watches_the_advice(self, machine):
        net = with_neuron(tmnn.compile(machine), "probe", {"load.right2": 1, "advice": 1})
        assert tmnn.check(machine, net).result == "proved"

    def test_a_weight_that_ends_inside_a_code_is_not_proved(self, machine):
        net = tmnn.compile(machine, target="classic").with_weight(
            source="advice", target="F1.right2", value="3/4"
        )
        assert tmnn.check(machine, net).result == "differs"
        assert tmnn.run(net, "").verdict == "undecodable"

    def test_a_file_without_the_key_is_tested_with_the_machine_s_advice(self, machine):
        assert tmnn.check(machine, replace(tmnn.compile(machine), port=Port())).result == "undecided"

    def test_advice_that_the_machine_lacks(self, machine):
        assert tmnn.check(replace(machine, advice=None, tests=()), tmnn.compile(machine)).result == "differs"
