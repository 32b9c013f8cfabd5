"""The page in each browser, against the commands."""

from fractions import Fraction
from pathlib import Path

import pytest

import tmnn
from tests.show.reader import in_each_browser


@pytest.mark.parametrize(
    ("target", "browser"),
    [("realtime", "chromium"), ("classic", "chromium"), ("universal", "chromium"), ("bounded", "firefox")],
)
def test_it_steps_as_trace_does_and_runs_a_typed_input(page, cli, target):
    given = ["increment", "--target", target, "--input", "1"]
    page.open(*given)
    ticks = page.assert_ticks_as(*given)
    steps = cli("trace", *given, "--json").lines
    for key, step in [*(("PageDown", step) for step in steps), ("Shift+ArrowLeft", steps[-2])]:
        seen, (left, right) = page.press(key), step["stacks"][0].values()
        assert (seen["step"], seen["tick"]) == (str(step["step"]), str(step["tick"]))
        assert seen["state"] == (step["state"] or f"pc {step['pc']}")
        assert seen["tapes"][0].strip("_") == f"{left[::-1]}[{right[:1] or '_'}]{right[1:]}".strip("_")
        assert seen["lit"] == sorted(ticks[step["tick"]]["active"])
    assert page.press("ArrowLeft")["lit"] == sorted(ticks[steps[-2]["tick"] - 1]["active"])

    assert page.load("1011")["tick"] == "0"
    assert page.assert_ends_as("increment", "--target", target, "--input", "1011")["tapes-fault"] == ""


@pytest.mark.parametrize(
    ("given", "rule"),
    [
        (
            ["addition3", "--input", "101+11", "--tape", "3=_0", "--head", "1"],
            "move 0,_,_ → _,0,_ R,R,S move",
        ),
        (["brackets", "--input", "([]}"], "scan (|[|{,* → pop, push input.top scan"),
        (["lookup", "--input", "111"], "count 1,0|1 → *,* R,R count"),
    ],
    ids=["three tapes", "stack machine", "advice"],
)
def test_other_kinds_of_machine_run_and_fit_the_screen(page, given, rule):
    page.open(*given)
    page.assert_ticks_as(*given)
    assert page.press("PageDown")["rule"] == rule
    page.assert_ends_as(*given)
    assert page.ask(
        "return [...document.querySelectorAll('html, main')].every(e => e.scrollHeight <= e.clientHeight)"
    )


def test_a_net_of_bits_runs_and_refuses_a_blank(page):
    Path("bits.pda").write_text(
        "bits: yes\nstacks: in, out\nq 0|1,* -> pop, push 1 q\nq _,1 -> keep, pop end"
    )
    given = ["bits.pda", "--target", "classic", "--input", "10"]
    page.open(*given)
    page.assert_ticks_as(*given)
    page.assert_ends_as(*given)
    assert "hold bits" in page.load("1_1")["objection"]


def test_advice_that_runs_out_gives_no_answer(page):
    page.open("lookup", "--input", "1" * 70)
    assert page.press("End")["verdict"] == "advice"


def test_a_net_with_lines_is_driven_and_heard(page, cli):
    cli("compile", "increment", "--io", "lines")
    page.open("increment.npz")
    assert page.load("011")["details"] == "on the input lines: 0"
    page.assert_ticks_as("increment.npz", "--input", "011")
    page.assert_ends_as("increment.npz", "--input", "011")


def test_a_net_without_a_readout_and_with_a_wild_start(page, net_file):
    def edit(file):
        del file["meta"]["readout"]
        file["x0_num"][list(file["names"]).index("right.final")] = -3

    given = [net_file(edit), "--input", "10"]
    page.open(*given)
    page.assert_ticks_as(*given)
    seen = page.assert_ends_as(*given)
    assert seen["tapes-fault"].startswith("At tick 0, the stack right no longer decodes")
    assert not page.find("#step-on").is_enabled()


def test_an_endless_run_is_scrubbed_both_ways_in_bounded_memory(page):
    page.open("bb5")
    seen = page.press("End")
    assert (seen["tick"], seen["verdict"]) == ("10,000", "no end yet")
    assert seen["details"] == "Stopped at tick 10,000. Press again to go on to 20,000."
    assert page.press("End")["tick"] == "20,000"
    tick = 777
    seen = page.fill("#scrubber", str(tick))
    ((_, active),) = tmnn.trace_neurons(tmnn.load_machine("bb5"), first=tick - 2, last=tick - 2)
    assert (seen["tick"], seen["lit"]) == (f"{tick:,}", sorted(active))
    assert seen["verdict"] == seen["details"] == ""
    assert page.ask("return player.timeline.checkpoints.length") <= 128


@in_each_browser
def test_a_neuron_gives_its_equation_by_pointer_touch_and_key(page):
    page.open("increment", "--input", "10")
    page.hover("[aria-label='left.push.right.cell']")
    seen = page.press("ArrowRight", "ArrowRight", "ArrowRight", "ArrowRight")
    assert seen["fractions"] == ["29/64", "0"]
    assert (seen["equation-name"], seen["equation-value"]) == ("left.push.right.cell", "σ(29/64) = 29/64")
    weights, _, values = ([text.replace("−", "-") for text in seen["terms"][at::3]] for at in range(3))
    products = [Fraction(w) * Fraction(v.lstrip("× ") or 1) for w, v in zip(weights, values, strict=True)]
    assert sum(products) == Fraction(29, 64)

    page.click("[aria-label='load.1']", by="touch")
    assert page.hover("[aria-label='left.pop']")["equation-name"] == "load.1", "a picked neuron stays"
    assert page.press("ArrowDown")["equation-name"] == "load.2"
    assert page.press("Shift+ArrowDown")["equation-name"] == "rule.right[_].from-right.top"


def test_every_term_of_an_equation_is_listed(page):
    Path("chain.tm").write_text("".join(f"s{n} 1 -> 0 R s{n + 1}\n" for n in range(70)))
    page.open("chain.tm")
    neuron, terms = page.ask("""const counts = net.rows.map(({ length }) => length);
                                return [counts.indexOf(Math.max(...counts)), Math.max(...counts)];""")
    page.click(f"#neuron-{neuron}")
    assert page.ask("return byId('terms').rows.length") >= terms > 60


@in_each_browser
def test_users_text_stays_text(page):
    name, state = "</script><!-- $data &amp; [/x] <img src=x>", "</script><b>שלום $& [/x]"
    Path("odd.tm").write_text(
        f'name: "{name}"\n"{state}" <|$|&|é|א|𝔸 -> * R "{state}"\n"{state}" _ -> 😀 S "<!--"\n',
        encoding="utf-8",
    )
    page.open("odd.tm", "--input", "<$")
    assert (page.driver.title, page.find("h1").get_property("textContent")) == (f"{name} · tmnn", name)
    seen = page.press("PageDown")
    assert seen["state"] == state
    assert seen["rule"].endswith(f"* R {state}")

    refused = page.load("𝔸א>")
    assert "(U+003E), at position 3, is not in the alphabet" in refused["objection"]
    assert refused["tapes"] == seen["tapes"]
    seen = page.load("𝔸אe\N{COMBINING ACUTE ACCENT}&")
    assert (seen["objection"], seen["tapes"][0].strip("_")) == ("", "[𝔸]אé&")
    page.assert_ends_as("odd.tm", "--input", "𝔸אé&")
