"""Nondeterministic machines: the search of a net finds what the rules, as written, allow."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.strategies import edited, machines, pdas, words
from tmnn import limits
from tmnn.kernel.controls import Controls, PathEnd
from tmnn.kernel.search import search
from tmnn.kernel.transitions import BLANK, EMPTY, Numbering, Place, Rewrite, Transition
from tmnn.model.tapes import tapes_of

STEPS = 5
SPELLINGS = "123456789abcdefghijklmnopqrstuvwxyz"
HEADER = "nondeterministic: yes\naccept: yes\n"
CIRCLES = HEADER + "p * -> * S q\np a -> * R p\nq * -> * S p\nq b -> * R yes\n"
GROWING = HEADER + "p * -> a R p\np * -> b R p\np b -> * S yes\n"


def by_the_rules(machine, word, steps):
    """The first of the shortest accepting paths, found by trying every rule. It drops nothing seen before."""
    blank = machine.blank
    level = [("", machine.start, [[blank], [blank, *word[::-1]], *[[blank]] * (2 * machine.tapes - 2)])]
    for step in range(steps + 1):
        following = {}
        for path, state, stacks in level:
            tops = [stack[-1] for stack in machine.scanned(stacks)]
            rules = [
                rule
                for rule in machine.rules
                if rule.state == state
                and all(top in read for top, read in zip(tops, rule.reads, strict=True))
            ]
            if not rules and state in machine.accept:
                return path, step, tapes_of(["".join(stack[::-1]) for stack in stacks], blank)
            for guess, rule in zip(SPELLINGS, rules, strict=False):
                machine.apply(rule, after := list(map(list, stacks)))
                following.setdefault(
                    (rule.next, str(after)), (path + guess * (len(rules) > 1), rule.next, after)
                )
        level = following.values()
    return None


@st.composite
def guessing(draw):
    machine = draw(machines(most_tapes=2, symbols="_ab") | pdas(most_tapes=1, symbols="_ab"))
    others = [replace(rule, next=draw(st.sampled_from(machine.states))) for rule in machine.rules[:3]]
    accept = frozenset(draw(st.sets(st.sampled_from(["r", "done"]), min_size=1)))
    return replace(machine, rules=(*others[::-1], *machine.rules), accept=accept, nondeterministic=True)


@pytest.mark.parametrize(
    ("target", "examples"), [("realtime", 20), ("classic", 5), ("bounded", 4), (None, 30)]
)
def test_a_search_finds_the_first_shortest_path_that_the_rules_allow(target, examples):
    verdicts = set()

    @settings(max_examples=examples)
    @given(st.data())
    def holds(data):
        machine = data.draw(guessing())
        inputs = data.draw(st.lists(words(machine, 4), min_size=3, max_size=3))
        if target:
            net = tmnn.compile(machine, target=target)
            results = tmnn.run_each(net, inputs, max_steps=STEPS)
        else:
            results = (tmnn.run(machine, word, direct=True, max_steps=STEPS) for word in inputs)
        for word, result in zip(inputs, results, strict=True):
            verdicts.add(result.verdict)
            direct = tmnn.run(machine, word, direct=True, max_steps=STEPS)
            if (result.verdict, direct.verdict) == ("limit", "reject"):
                # A net may have several configurations for one of the machine's, and so need more steps.
                assert tmnn.run(net, word, max_steps=200).verdict == "reject"
            if expected := by_the_rules(machine, word, STEPS + 3 * (result.verdict == "reject")):
                assert (result.verdict, result.guesses, result.steps, result.tapes) == ("accept", *expected)
            else:
                assert result.verdict in ("reject", "limit")

    holds()
    assert len(verdicts) >= (3 if examples > 10 else 2), verdicts


@settings(max_examples=5)
@given(guessing())
def test_a_random_machine_is_proved_and_is_written_back_whole(machine):
    assert tmnn.check(machine, max_length=1, random=2, max_steps=10).result == "proved"
    format = "pda" if isinstance(machine, tmnn.Pda) else "tm"
    again = tmnn.parse_machine(tmnn.convert(machine, format).text, format=format)
    assert (again.rules, again.nondeterministic) == (machine.rules, True)


@settings(max_examples=15)
@given(st.data())
def test_an_edited_net_is_rejected_only_if_no_guesses_make_it_accept(data):
    net = data.draw(edited(tmnn.compile(tmnn.load_machine("composite"))))
    result = tmnn.run(net, "1111", max_steps=30)
    paths = [
        tmnn.run(net, "1111", guesses=each, max_steps=30, engine="literal") for each in ("2", "12", "11")
    ]
    if result.verdict == "reject":
        assert "accept" not in [path.verdict for path in paths]
    elif result.verdict == "accept":
        assert tmnn.run(net, "1111", guesses=result.guesses, engine="literal").verdict == "accept"


def test_the_answer_comes_from_the_weights(cli):
    net = tmnn.compile(tmnn.load_machine("mirror"))
    middle = [name for name in net.names if re.match(r"rule\.first\[a\|b,\*,2\]", name)]
    assert middle
    assert tmnn.run(net, "abba", ablate=middle).verdict == "accept"
    assert tmnn.run(net, "aba", ablate=middle).verdict == "undecodable"
    tmnn.save_net(net.with_bias(middle[0], -99), "broken.npz")
    report = cli("check", "mirror", "broken.npz", "--json").json
    assert report["result"] == "differs"
    assert cli(*report["counterexample"]["repeat"].split()[1:]).code == 1


def test_a_weight_file_is_enough_and_says_that_it_needs_a_search(cli, samples):
    stored = samples / "mirror-guesses.npz"
    accepted = cli("run", stored, "--input", "abba", "--json")
    assert (accepted.code, accepted.json["guesses"], accepted.json["tapes"]) == (0, "113", ["", ""])
    rejected = cli("run", stored, "--input", "abab", "--json")
    assert (rejected.code, rejected.json["verdict"], "guesses" in rejected.json) == (1, "reject", False)
    assert (accepted.err, cli("inspect", stored, "--json").json["guesses"]) == ("", "123")
    tmnn.save_net(tmnn.load_net(stored), "again.npz")
    with np.load("again.npz") as file:
        assert json.loads(file["meta"].item())["requires"] == ["guesses"]


@pytest.mark.parametrize("symbols", ["", "11", "1x", "_", 5])
def test_a_file_with_impossible_guesses_is_refused(cli, net_file, symbols):
    outcome = cli("run", net_file(lambda file: file["meta"]["guesses"].update(symbols=symbols), "mirror"))
    assert (outcome.code, "guesses.symbols" in outcome.err) == (2, True)


def test_a_net_that_cannot_be_searched_says_so(cli, net_file):
    path = net_file(lambda file: file["meta"].pop("readout"), "mirror")
    outcome = cli("run", path, "--input", "aa")
    assert (outcome.code, "cannot be searched" in outcome.err) == (3, True)
    assert cli("run", path, "--input", "aa", "--guesses", "13").code == 0
    assert cli("run", path, "--input", "aa", "--guesses", "1").code == 3


@pytest.mark.parametrize("how", ["", "--direct", "--target classic", "--target bounded", "--engine literal"])
def test_an_empty_circle_does_not_keep_it_from_rejecting(cli, how):
    Path("m.tm").write_text(CIRCLES)
    outcome = cli("run", "m.tm", "--inputs", "-", "--json", *how.split(), stdin="aa\naab\n")
    assert [(line["verdict"], line.get("guesses")) for line in outcome.lines] == [
        ("reject", None),
        ("accept", "222"),
    ]


WALKS = {
    "to the right": "s a -> _ R s\ns a -> _ R t\ns _ -> _ R s\nt b -> b S yes",
    "to the left": "s a -> _ R s\ns a -> _ R t\ns _ -> _ L u\nu _ -> _ L u\nt b -> b S yes",
    "both ways": "s a|_ -> _ R s\ns _ -> _ L s\ns b -> b S yes",
    "on two tapes": "s a|_,* -> _,_ R,L s\ns _,* -> _,_ L,S s\ns b,* -> b,* S,S yes",
}


@pytest.mark.parametrize("target", ["realtime", "classic", "bounded"])
@pytest.mark.parametrize("walk", WALKS)
def test_a_walk_into_the_blanks_does_not_keep_it_from_rejecting(kernel, walk, target):
    machine = tmnn.parse_machine(HEADER + WALKS[walk])
    found = list(tmnn.run_each(tmnn.compile(machine, target=target), ["aa", "ab"], max_steps=200))
    direct = [tmnn.run(machine, word, direct=True, max_steps=200) for word in ("aa", "ab")]
    assert [each.verdict for each in found] == [each.verdict for each in direct] == ["reject", "accept"]
    assert found[1].guesses == direct[1].guesses


def test_an_automaton_that_counts_the_blanks_under_a_stack_is_not_taken_to_reject():
    """It pushes three blanks on an empty stack, and accepts if it finds the bottom after three pops."""

    def advance(state, peek):
        if state == 6:
            return PathEnd.ACCEPTED if peek(Place(0, 0), True) == EMPTY else PathEnd.HALTED
        if state > 2 and peek(Place(0, 0), True) == EMPTY:
            return PathEnd.HALTED
        rewrite = Rewrite(0, (BLANK,)) if state < 3 else Rewrite(1)
        return Transition((rewrite, Rewrite(), Rewrite()), state + 1, 1, 1), True

    for drops in (True, False):
        controls = Controls(advance, 0, 3, "\2", drops_blanks=drops)
        assert search(controls, Numbering("_1"), ("", "", ""), 10).verdict == "accept"
        assert controls.is_exact != drops


@pytest.mark.parametrize("how", ["", "--direct"])
def test_an_endless_search_ends_at_the_steps_or_at_the_memory(cli, how):
    Path("m.tm").write_text(GROWING)
    outcome = cli("run", "m.tm", "--max-steps", 5, "--json", *how.split())
    assert (outcome.code, outcome.json["verdict"], outcome.json["configurations"]) == (3, "limit", 63)
    # A move to the left keeps it from being decided as a pushdown automaton.
    Path("m.tm").write_text(GROWING + "p * -> a L no")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "SEARCH_BYTES", limits.SEARCH_BYTES._replace(most=10**6))
        outcome = cli("run", "m.tm", *how.split())
    assert outcome == (3, "", "limit: over the limit of 1,000,000 bytes of configurations in a search\n")


def test_the_limit_allows_just_so_many_steps():
    mirror = tmnn.load_machine("mirror")
    verdicts = [tmnn.run(mirror, "ab" * 40 + "a", max_steps=steps).verdict for steps in (81, 82)]
    assert verdicts == ["limit", "accept"]


def test_a_choice_may_be_wider_than_the_digits_and_letters():
    rules = "".join(f"p * -> {chr(0x3B1 + n % 7)} S q{n}\n" for n in range(70))
    machine = tmnn.parse_machine(f"{HEADER}blank: 1\n{rules}q69 * -> * S yes")
    result = tmnn.run(machine)
    assert (result.verdict, result.output) == ("accept", "η")
    assert tmnn.run(machine, guesses=result.guesses, direct=True).verdict == "accept"


@pytest.mark.parametrize("how", ["", "--direct", "--dtype float64"])
def test_given_guesses_pick_one_path(cli, how):
    def run(guesses):
        return cli("run", "composite", "--input", "1" * 6, "--guesses", guesses, *how.split())

    assert (run("2")[:2], run("12")[:2]) == ((0, "11\n"), (0, "111\n"))
    assert (run("112").code, "another path may accept" in run("112").err) == (1, True)
    assert run("1") == (3, "", "guesses: after 3 steps, no guess is left that picks one of the rules\n")
    assert (run("3").code, "`3` is not a guess" in run("3").err) == (2, True)


def test_running_out_of_guesses_in_an_accept_state_is_no_acceptance():
    machine = tmnn.parse_machine(HEADER + "yes * -> * R no\nyes * -> * L no")
    assert [tmnn.run(machine, guesses=each).verdict for each in ("", "1", None)] == [
        "guesses",
        "reject",
        "reject",
    ]


def test_trace_shows_the_accepting_path_or_else_a_longest(cli):
    outcome = cli("trace", "mirror", "--input", "aba", "--json")
    assert [line["state"] for line in outcome.lines] == ["first", "first", "second", "second", "yes"]
    outcome = cli("trace", "mirror", "--input", "ab", "--json")
    assert (outcome.code, len(outcome.lines), "no path accepts" in outcome.err) == (1, 4, True)
    assert list(tmnn.trace(tmnn.load_machine("mirror"), "aba", guesses="3"))[-1].step == 1
    Path("m.tm").write_text(CIRCLES)
    assert cli("trace", "m.tm", "--input", "a")[:2] == (1, "")
    assert "no path to show" in cli("plot", "m.tm", "--input", "a", "-o", "m.svg").err


def test_a_recording_holds_each_inputs_own_path():
    data = tmnn.record(tmnn.load_machine("composite"), ["1111", "111"])
    assert (list(data["verdicts"]), data["state"][data["run"] == 0][-1]) == (["accept", "reject"], "yes")


def test_test_lines_are_searched(cli):
    Path("m.tm").write_text(CIRCLES + 'test "ab" rejects\ntest "a" accepts\ntest "b" accepts\n')
    outcome = cli("check", "m.tm")
    assert (outcome.code, outcome.out.splitlines()[0]) == (1, "failed: the machine fails 2 of its 3 tests")
    assert 'with the guesses "22"' in outcome.out
    assert "should accept, but no path accepts" in outcome.out


def test_a_net_that_hides_its_guesses_is_not_the_machines(cli, net_file):
    path = net_file(lambda file: [file["meta"].pop(key) for key in ("requires", "guesses")], "mirror")
    assert cli("check", "mirror", path, "--json").json["result"] == "differs"


def test_conversion_to_jflap_keeps_every_choice():
    there = tmnn.parse_machine(tmnn.convert(tmnn.load_machine("composite"), "jflap").text)
    accepted = [n for n in range(12) if tmnn.run(there, "1" * n).verdict == "accept"]
    assert accepted == [4, 6, 8, 9, 10]


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("run mirror --dtype float32", "give --guesses too"),
        ("run mirror --tape 3=1", "tape 3 holds the guesses"),
        ("run increment --guesses 1", "takes no guesses"),
        ("run composite --target universal", "has no search"),
        ("run composite --target ntm", "has no search"),
        ("check composite --target robust", "has no search"),
        ("export mirror --target robust -o m.onnx", "nondeterministic"),
        ("export mirror --target bounded -o m.onnx", "cannot export a nondeterministic"),
        ("compile mirror --io lines", "cannot have lines"),
        ("compile composite --emit program", "nondeterministic"),
        ("export mirror -o m.onnx", "cannot export a nondeterministic"),
        ("export STORED -o m.safetensors", "cannot export a nondeterministic"),
        ("decompile STORED", "cannot decompile a nondeterministic"),
        *((f"convert composite --to {to}", "cannot express a nondeterministic") for to in ("yaml", "tmsim")),
    ],
)
def test_what_cannot_search_refuses(cli, samples, command, says):
    outcome = cli(*(samples / "mirror-guesses.npz" if word == "STORED" else word for word in command.split()))
    assert (outcome.code, says in outcome.err) == (2, True)


def test_pytorch_cannot_search_either(samples):
    for subject in (tmnn.load_machine("mirror"), tmnn.load_net(samples / "mirror-guesses.npz")):
        with pytest.raises(tmnn.TmnnError, match="PyTorch module of a nondeterministic"):
            tmnn.to_torch(subject)


def test_a_bounded_net_is_proved_and_searched_past_its_neurons():
    mirror, half = tmnn.load_machine("mirror"), "aab" * 20
    report = tmnn.check(mirror, target="bounded", max_length=2, random=0)
    assert (report.result, report.exact_in_float32) == ("proved", True)
    results = tmnn.run_each(tmnn.compile(mirror, target="bounded"), [half + half[::-1], half + half])
    assert [result.verdict for result in results] == ["accept", "reject"]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("p a -> a R p\np a -> b R p", "add the header `nondeterministic: yes`"),
        ("nondeterministic: no\np a -> a R p\np a -> b R p", "two rules"),
        ("nondeterministic: maybe\np a -> a R p", "1:19: error: `nondeterministic:` takes `yes`"),
        ("nondeterministic: yes\np a -> a R p", "1:1: error: a nondeterministic machine needs accept states"),
        (HEADER + "advice: 2\np a,a -> a,* R,R yes", "cannot have advice"),
    ],
)
def test_the_header_is_checked(text, says):
    with pytest.raises(tmnn.TmnnError, match=re.escape(says)):
        tmnn.parse_machine(text)
