"""The paper's automaton, `.pda` with `bits: yes`, from its text to each thing that takes a machine."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests import strategies
from tmnn.api.converting import automaton_of
from tmnn.api.targets import TARGETS
from tmnn.clip.engines.run import Simulator
from tmnn.clip.proof.induction import Induction
from tmnn.machine.binary import bit_codes
from tmnn.machine.bundled import bundled_machines
from tmnn.machine.cases import Read
from tmnn.machine.language.pda import write_pda
from tmnn.machine.machine import BIT_EFFECTS
from tmnn.machine.translations import to_pda

HEAD = "bits: yes\nstacks: in, count\naccept: ok\n"
# Accepts 0…01…1 with as many of each. Its second state reads both stacks, and must tell empty from 0.
EQUAL = (
    HEAD
    + """
zeros 0,*   -> pop,  push 0 zeros
zeros 1|_,* -> keep, keep   ones
ones  1,0   -> pop,  pop    ones
ones  _,_   -> keep, keep   ok
"""
)


def classic(machine, **options):
    return tmnn.compile(machine, target="classic", **options)


def ending(result):
    return result.verdict, result.state, result.steps, result.tapes


def test_a_bit_is_one_digit_and_a_step_is_one_pass(cli):
    ticks = cli("trace", "flip", "--target", "classic", "--input", "1011", "--neurons", "--json").lines
    assert [tick["active"] for tick in ticks[:5]] == [
        {"F1.state.go": "1", "F1.in": "223/256"},
        {"F4.state.go": "1", "F4.in": "223/256", "F4.in.top": "1", "F4.in.nonempty": "1"},
        {"F3.detect.go[in=1]": "1", "F3.in": "223/256", "F3.in.top": "1"},
        {"F2.state.go": "1", "F2.out.push0": "1/4", "F2.in.pop": "31/64"},
        {"F1.state.go": "1", "F1.out": "1/4", "F1.in": "31/64"},
    ]
    result = cli("run", "flip", "--target", "classic", "--input", "1011", "--json").json
    assert (result["output"], result["steps"], result["ticks"]) == ("0100", 5, 4 * 5 + 3)


def test_the_net_has_the_papers_neurons_and_no_others():
    net = classic(tmnn.parse_machine(EQUAL))
    parts = "F1.{}", "F4.{}", "F4.{}.top", "F4.{}.nonempty", "F3.{}", "F3.{}.top"
    parts += "F2.{}.keep", "F2.{}.push0", "F2.{}.push1", "F2.{}.pop"
    assert set(net.names) == {
        *(part.format(stack) for part in parts for stack in ("in", "count")),
        *(f"F{layer}.state.{state}" for layer in (1, 2, 4) for state in ("zeros", "ones", "ok")),
        *(f"F3.detect.zeros[in={top}]" for top in "_01"),
        *(f"F3.detect.ones[in={one},count={other}]" for one in "_01" for other in "_01"),
        *("F3.detect.ok", "F2.halt.ones", "F2.halt.ok"),
    }
    for neuron, bias in [("F4.in.top", -2), ("F4.in.nonempty", 0)]:
        assert (net.weight(source="F1.in", target=neuron), net.bias(neuron)) == (4, bias)
    assert net.weight(source="F3.count", target="F2.count.push0") == Fraction(1, 4)
    assert (net.roles[net.index("F4.count.nonempty")].kind, net.pace.per_step) == ("nonempty", 4)


@pytest.mark.parametrize("target", TARGETS)
def test_every_target_that_takes_a_stack_machine_runs_it(cli, tmp_path, target):
    # `ntm` takes Turing machines only.
    outcome = cli("run", "flip", "--target", target, "--input", "0010")
    assert (outcome.code, outcome.out) == ((2, "") if target == "ntm" else (0, "1101\n"))


@settings(max_examples=6)
@given(st.data())
def test_a_random_automaton_reads_back_runs_on_each_engine_and_is_proved(data):
    machine = data.draw(strategies.bit_automata())
    assert tmnn.parse_machine(write_pda(machine)) == machine
    net = classic(machine)
    for word in data.draw(st.lists(strategies.words(machine, 9), min_size=3, max_size=3)):
        runs = [tmnn.run(net, word, max_steps=40, engine=engine) for engine in ("literal", "fast")]
        assert runs[0] == runs[1]
        assert ending(runs[0]) == ending(tmnn.run(machine, word, max_steps=40))
    assert tmnn.check(machine, net, max_length=2, random=0).result == "proved"
    assert induction_holds(machine, classic(machine, io="lines"))


@settings(max_examples=5)
@given(strategies.bit_automata())
def test_a_random_automaton_is_decompiled_into_one_of_bits(machine):
    found = tmnn.decompile(classic(machine))
    assert found.bits
    assert not found.warnings


@settings(max_examples=20)
@given(st.data())
def test_the_engines_agree_on_an_edited_net(data):
    machine = tmnn.parse_machine(EQUAL)
    net, word = data.draw(strategies.edited(classic(machine))), data.draw(strategies.words(machine))
    literal, fast = (tmnn.run(net, word, max_steps=12, engine=engine) for engine in ("literal", "fast"))
    assert literal == fast


def test_a_long_run_stays_in_the_fast_engine():
    simulator = Simulator(classic(tmnn.parse_machine(EQUAL)), "fast")
    result = simulator.start(("", "0" * 5_000 + "1" * 5_000, "", "")).finish(20_000)
    assert (result.verdict, result.steps) == ("accept", 10_002)
    assert simulator.literal_ticks < 20


def induction_holds(machine, net):
    """The proof alone, with no test before it that could catch a fault in its place."""
    return not any(Induction(machine, Simulator(net).wiring, lambda: None, {}).gaps())


def some_or_all_mutants(stride):
    """Every so many mutants, and as a slow test all of them."""
    return pytest.mark.parametrize("stride", [stride, pytest.param(1, marks=pytest.mark.slow)])


def require_sound(pairs):
    """Give how many of these mutants the proof refuses. Each of the others must pass testing."""
    proved = [pair for pair in pairs if induction_holds(*pair)]
    for machine, net in proved:
        assert tmnn.check(machine, net, proof=False, max_length=4, random=0, max_steps=12).result == "agreed"
    return len(pairs) - len(proved)


@pytest.mark.parametrize(
    ("text", "options"),
    [(EQUAL, {}), (write_pda(tmnn.load_machine("flip")), {"io": "lines"})],
    ids=["loaded", "lines"],
)
@some_or_all_mutants(9)
def test_no_net_with_a_weight_changed_is_proved_unless_it_still_agrees(text, options, stride):
    machine = replace(tmnn.parse_machine(text), tests=())
    net = classic(machine, **options)
    mutants = [
        net.with_weight(source=net.names[source], target=target, value=weight * Fraction(3, 4))
        for target, row in zip(net.names, net.rows, strict=True)
        for source, weight in row.items()
    ][::stride]
    assert len(mutants) / 2 < require_sound([(machine, mutant) for mutant in mutants]) < len(mutants)


@pytest.mark.parametrize("options", [{}, {"io": "lines"}])
@some_or_all_mutants(5)
def test_no_machine_with_a_rule_changed_is_proved_unless_it_still_agrees(options, stride):
    """The changes reach the left stacks too, for which the net has no neurons."""
    original = tmnn.parse_machine(EQUAL)
    net, machine = classic(original, **options), replace(original, stacks=("a", "in", "b", "count"))

    def changed(items, at, new):
        return (*items[:at], new, *items[at + 1 :])

    mutants = []
    for number, rule in enumerate(machine.rules):
        rules = [replace(rule, next=state) for state in machine.states]
        for stack in range(4):
            rules += [replace(rule, effects=changed(rule.effects, stack, each)) for each in BIT_EFFECTS]
            rules += [replace(rule, reads=changed(rule.reads, stack, Read.of(top))) for top in "_01"]
        for each in (each for each in rules if each != rule):
            with suppress(tmnn.TmnnError):  # Two rules may now conflict.
                mutants.append(replace(machine, rules=changed(machine.rules, number, each)))
    mutants = mutants[::stride]
    assert induction_holds(machine, net)
    assert len(mutants) / 2 < require_sound([(mutant, net) for mutant in mutants]) < len(mutants)


def test_a_net_that_is_not_of_bits_is_not_proved_without_its_left_stack():
    machine = tmnn.parse_machine("q 1 -> 0 S q")
    net = classic(machine)
    assert induction_holds(machine, net)
    assert not induction_holds(machine, replace(net, stacks=((), *net.stacks[1:])))


def test_a_net_that_takes_0_for_empty_is_caught_with_an_input_of_bits():
    flip = tmnn.load_machine("flip")
    net = classic(flip).with_bias("F4.in.nonempty", -2)
    report = tmnn.check(replace(flip, tests=()), net, max_length=0, random=0)
    assert (report.result, report.counterexample.input) == ("differs", "0")


def test_a_net_without_a_stack_is_not_proved_for_a_machine_that_pushes_on_it():
    text = "bits: yes\nstacks: {}in\np {}1 -> {}pop q\nq {}1 -> {}pop r"
    net = classic(tmnn.parse_machine(text.format(*[""] * 5)))
    idle, pushing = (text.format("out ", "*,", "keep, ", "*,", f"{last}, ") for last in ("keep", "push 0"))
    reports = [tmnn.check(tmnn.parse_machine(each), net, max_length=0, random=0) for each in (idle, pushing)]
    assert [report.result for report in reports] == ["proved", "differs"]


def test_a_machine_that_may_push_a_blank_is_not_proved_against_a_net_of_bits():
    flip = tmnn.load_machine("flip")
    report = tmnn.check(replace(flip, bits=False), classic(flip))
    assert (report.result, "bits: yes" in report.reason) == ("undecided", True)


@pytest.mark.parametrize(
    ("text", "output"),
    [
        (EQUAL, "1"),
        (write_pda(tmnn.load_machine("flip")), "100"),
        # These stop on finding a stack of the first tape empty.
        ("bits: yes\nstacks: in\np 0|1 -> pop p", ""),
        ("bits: yes\nstacks: l r\np *,0|1 -> push 1, pop p", "111"),
        ("bits: yes\nstacks: l r\np *,* -> push 0, keep q\nq 0|1,* -> pop, keep q", "011"),
    ],
)
def test_lines_are_run_and_proved(text, output):
    machine = tmnn.parse_machine(text)
    net = classic(machine, io="lines")
    assert tmnn.run(net, "011").output == output
    assert tmnn.check(machine, net, max_length=3, random=0).result == "proved"


def test_advice_is_read_and_proved():
    text = 'bits: yes\nstacks: in, tip\nadvice: 2 "0110"\naccept: yes\n'
    machine = tmnn.parse_machine(text + "q 0|1,* -> pop, pop q\nq _,1 -> keep, keep yes")
    net = classic(machine)
    assert [tmnn.run(net, "0" * n).verdict == "accept" for n in range(4)] == [False, True, True, False]
    assert tmnn.check(machine, net, max_length=3, random=0).result == "proved"


def test_a_nondeterministic_one_is_searched_and_still_takes_only_bits():
    rules = "q 0|1,* -> pop, keep q\nq 1,* -> pop, keep last\nlast _,* -> keep, keep ok"
    machine = tmnn.parse_machine(f"{HEAD}nondeterministic: yes\n{rules}")
    assert [tmnn.run(classic(machine), word).verdict for word in ("011", "110")] == ["accept", "reject"]
    assert tmnn.parse_machine(automaton_of(machine)) == machine
    with pytest.raises(tmnn.TmnnError, match="hold bits"):
        tmnn.run(machine, "_1")


def test_a_default_head_gives_neurons_to_a_stack_without_a_name():
    machine = tmnn.parse_machine(EQUAL + 'tape: "1101"\nhead: 2')
    assert ending(tmnn.run(classic(machine))) == ("accept", "ok", 4, ("11", ""))


def test_each_command_takes_it(cli, tmp_path):
    (tmp_path / "equal.pda").write_text(EQUAL)
    assert cli("compile", "equal.pda", "--target", "classic").code == 0
    for command in [
        ("inspect", "equal.npz", "--equations"),
        ("run", "equal.npz", "--input", "0011", "--dtype", "float32"),
        ("trace", "equal.npz", "--input", "01"),
        ("check", "equal.pda", "equal.npz", "--require-proof"),
        ("view", "equal.npz", "--input", "01", "-o", "page.html"),
        ("convert", "equal.pda", "-o", "again.pda"),
        ("compare", "equal.pda", "again.pda"),
        ("precision", "equal.npz", "--input", "01"),
    ]:
        assert cli(*command).code == 0, command
    assert "0 changes" in "".join(cli("decompile", "equal.npz", "--against", "equal.pda")[1:])
    recorded = tmnn.record(tmnn.load_net(tmp_path / "equal.npz"), ["01"])
    assert list(dict.fromkeys(recorded["state"]))[-3:] == ["zeros", "ones", "ok"]


def test_pytorch_takes_it_and_refuses_a_blank_among_the_bits():
    pytest.importorskip("torch")
    module = tmnn.to_torch(classic(tmnn.parse_machine(EQUAL)))
    assert [result.verdict for result in module.run(["0011", "001", ""])] == ["accept", "reject", "accept"]
    with pytest.raises(tmnn.TmnnError, match="hold bits"):
        module.run(["0_1"])


@pytest.mark.parametrize(
    ("line", "message", "column"),
    [
        ("q a,* -> pop, keep q", "`a` is not a bit", 3),
        ("q 0,* -> pop push 1, keep q", "`pop push 1` is not an effect on bits", 10),
        ("q 0,* -> pop, push _ q", "`push _` is not an effect on bits", 15),
        ("q 0,* -> pop, push in.top q", "`push in.top` is not an effect on bits", 15),
        ("q 0,* -> push 0 push 1, keep q", "`push 0 push 1` is not an effect on bits", 10),
        ("symbols: 0 x", "`x` is not a bit", 12),
        ("blank: 0", "`0` cannot be the blank here", 8),
        ('test "0_1" accepts', "`_` is not a bit", 6),
    ],
)
def test_what_is_not_of_bits_is_refused_at_its_place(line, message, column):
    with pytest.raises(tmnn.TmnnError) as caught:
        tmnn.parse_machine(f"{HEAD}{line}\nq _,* -> keep, keep ok\n")
    fault = caught.value.diagnostics[0]
    assert (fault.message, fault.span.line, fault.span.column) == (message, 4, column)
    assert "bits: yes" in fault.hint


def test_the_header_takes_yes_or_no_in_any_case():
    rule = "stacks: s\nq 0 -> pop q"
    assert [tmnn.parse_machine(f"{header}\r\n{rule}").bits for header in ("Bits: YES", "bits: no")] == [1, 0]
    with pytest.raises(tmnn.TmnnError, match="`yes` or `no`"):
        tmnn.parse_machine(f"bits: 2\n{rule}")


@pytest.mark.parametrize("options", [("--input", "1_1"), ("--input", "1", "--head", "3"), ("--input", "12")])
def test_an_input_that_is_not_bits_is_refused(cli, options):
    cli("compile", "flip", "--target", "classic")
    for subject in ("flip", "flip.npz"):
        outcome = cli("run", subject, *options)
        assert (*outcome[:2], "bit" in outcome.err, "--symbols" in outcome.err) == (2, "", True, False)
    assert "`x` is not a bit" in cli("check", "flip", "flip.npz", "--input", "x").err
    assert "`x` is not a bit" in cli("compile", "flip", "--symbols", "x").err


def test_a_state_that_reads_too_many_stacks_is_refused_at_once():
    stacks = range(20)
    text = f"bits: yes\nstacks: {', '.join(f's{n}' for n in stacks)}\n"
    machine = tmnn.parse_machine(f"{text}q {','.join('0' * 20)} -> {', '.join('pop' for _ in stacks)} q")
    with pytest.raises(tmnn.TmnnError, match="1,000,000 neurons"):
        classic(machine)


@settings(max_examples=6)
@given(st.data())
def test_the_emitted_automaton_does_in_bits_what_the_machine_does(data):
    machine = data.draw(strategies.machines(2) | strategies.pdas())
    automaton, codes = tmnn.parse_machine(automaton_of(machine)), bit_codes(to_pda(machine))
    word = data.draw(strategies.words(machine))

    def spelled(symbols):
        return "".join(map(codes.get, symbols))

    expected = tmnn.run(machine, word, max_steps=20)
    if expected.verdict != "limit":
        found = tmnn.run(automaton, spelled(word), max_steps=5_000)
        assert (found.verdict, found.state) == (expected.verdict, f"{expected.state}.stop")
        assert [tape.strip("0") for tape in found.tapes] == [spelled(t).strip("0") for t in expected.tapes]
        # It is the very automaton in the machine's own net, which halts as the last state is entered.
        assert tmnn.run(classic(machine), word).ticks == 4 * found.steps + 1


@pytest.mark.parametrize(
    "name", [name for name in bundled_machines() if "/" not in name and "decimal" not in name]
)
def test_a_bundled_machines_automaton_reads_back_without_a_warning(name):
    text = automaton_of(tmnn.load_machine(name))
    automaton = tmnn.parse_machine(text)
    assert (automaton.bits, automaton.warnings) == (True, ())
    assert text.endswith(automaton_of(automaton))


def test_an_emitted_automaton_passes_its_tests_and_is_proved(cli):
    assert cli("compile", "brackets", "--emit", "automaton", "-o", "bits.pda").code == 0
    report = cli(
        "check", "bits.pda", "--target", "classic", "--max-length", "2", "--random", "0", "--json"
    ).json
    assert (report["result"], report["tests"]) == ("proved", 6)


def test_the_states_and_stacks_that_are_added_take_names_that_are_free():
    text = "stacks: s, before-s\nq a,* -> pop, keep q.1\n"
    text += "q.1 a,* -> pop, push a q.stop\nq.stop b,* -> pop, keep q"
    automaton = tmnn.parse_machine(automaton_of(tmnn.parse_machine(text)))
    assert tmnn.run(automaton, "0101").tapes[1] == "01"


def test_a_stored_net_of_bits_still_runs(cli, samples):
    assert cli("run", samples / "bits.npz", "--input", "1011")[:2] == (0, "0100\n")
