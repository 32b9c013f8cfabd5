"""Edited nets in the page: it stops at the first bad tick, and goes on naming that one."""

import json
import random
import re
from fractions import Fraction

import pytest

import tmnn

# Runs each page's data to a tick, apart from the page's own run, and gives its first fault.
FIRST_FAULTS = """
  const [pages, ticks] = arguments;
  return pages.map((data) => {
    const net = new Network(data);
    const timeline = new Timeline(net, new Decoder(net), data.loaded.map((stack) => [...stack]));
    timeline.explore(ticks, Infinity);
    return timeline.faultBy(timeline.furthest);
  });
"""


def save_edited(source, target, value, machine=None):
    net = tmnn.compile(machine or tmnn.load_machine("increment"))
    tmnn.save_net(net.with_weight(source=source, target=target, value=value), "edited.npz")
    return "edited.npz"


def data_of(cli, *arguments):
    text = cli("view", *arguments, "-o", "-").out
    return json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])


def fault_in_trace(cli, *arguments):
    """As the page words it, or None. A trace that gets to its limit has met no bad step."""
    found = re.search(r"undecodable: at (tick .*)", cli("trace", *arguments, "--json").err)
    return found and f"At {found[1].replace('`', '')}."


@pytest.fixture
def leaky(cli):
    return [save_edited("left.push.right.cell", "left.push.right.cell", "1/7"), "--input", "1011"]


def test_it_stops_where_trace_does_and_says_why_from_then_on(page, cli, leaky):
    fault = fault_in_trace(cli, *leaky)
    assert fault.startswith("At tick 4, ")
    assert page.open(*leaky)["tapes-fault"] == ""
    page.wait_until("!player.exploring")
    assert page.find("#scrubber").get_property("max") == "20"
    seen = page.press("End")
    assert (seen["tick"], seen["tapes-fault"], seen["verdict"]) == ("4", fault, "")
    assert set(seen["tapes"][0]) == set("[?]")
    seen = page.press("ArrowRight", "ArrowRight")
    assert (seen["tick"], seen["tapes-fault"]) == ("6", fault)
    assert page.press("Home", *["ArrowRight"] * 3)["tapes-fault"] == ""
    seen = page.fill("#scrubber", "9")
    assert (seen["tick"], seen["tapes-fault"]) == ("9", fault)

    page.press("Home", *["+"] * 7, "Space")
    assert page.wait_until("!player.playing")["tick"] == "4"
    page.press(*["-"] * 5, "Space")
    assert page.wait_until("player.moment.tick > 4")["tapes-fault"] == fault
    assert page.load("")["tapes-fault"] == ""


def test_a_net_that_stops_stepping_is_called_out(page):
    page.open(save_edited("state.done", "halt.done", 0), "--input", "1011")
    fault = "At tick 12, the net has stopped stepping: since tick 10 it has neither begun a step nor halted."
    for tick, verdict in [("12", ""), ("10,000", "no end yet")]:
        seen = page.press("End")
        assert (seen["tick"], seen["verdict"], seen["tapes-fault"]) == (tick, verdict, fault)
        assert seen["state"] == "unknown"
        assert float(page.find(".tape").value_of_css_property("opacity")) < 1


def test_a_net_that_never_starts_stepping_is_called_out(page):
    page.open(save_edited("load.1", "load.2", 0), "--input", "1")
    assert page.press("End")["tapes-fault"] == "At tick 3, the net has failed to begin its first step."


def test_a_broken_net_runs_on_to_the_verdict_of_run(page, cli):
    machine = tmnn.parse_machine("go 1 -> 1 R go\ngo _ -> 1 R done")
    given = [save_edited("left.push", "left.push", "1/5", machine), "--input", "111"]
    page.open(*given)
    page.assert_ticks_as(*given)
    page.press("End")
    seen, run = page.press("End"), cli("run", *given, "--json").json
    assert (seen["verdict"], seen["tick"]) == (run["verdict"], str(run["ticks"]))
    assert (seen["verdict"], seen["tapes-fault"]) == ("undecodable", fault_in_trace(cli, *given))


def test_numbers_that_grow_without_end_stop_the_run(page):
    page.open(save_edited("left.push", "left.push", f"1/{2**8000}", tmnn.parse_machine("go * -> 1 R go")))
    page.press("End")
    assert page.press("End")["verdict"] == "limit"


@pytest.mark.parametrize(("target", "ticks"), [("realtime", 40), ("classic", 600), ("bounded", 70)])
def test_random_edits_are_found_where_trace_finds_them(page, cli, target, ticks):
    """The smallest changes damage a stack far below its top, which the page looks at only if it must."""
    net, rng = tmnn.compile(tmnn.load_machine("increment"), target=target), random.Random(0)
    given, pages, expected = ["edited.npz", "--input", "1011001110"], [], []
    while len(pages) < 10:
        neuron = rng.choice(rng.choice(net.stacks))
        source, weight = rng.choice(sorted(net.rows[neuron].items()))
        value = weight + Fraction(rng.choice([-1, 1]), 2 ** rng.choice([2, 4, 19, 21, 24]))
        edited = net.with_weight(source=net.names[source], target=net.names[neuron], value=value)
        tmnn.save_net(edited, "edited.npz")
        if fault := fault_in_trace(cli, *given, "--max-steps", 30):
            pages.append(data_of(cli, *given))
            expected.append(fault)
    page.open("increment")
    found = page.ask(FIRST_FAULTS, pages, ticks)
    assert [f"At tick {fault['tick']:,}, {fault['reason']}." for fault in found] == expected


def test_no_compiled_net_is_said_to_break(page, cli):
    cli("compile", "increment", "--io", "lines", "-o", "lines.npz")
    cli("compile", "increment", "--io", "lines", "--target", "classic", "-o", "classic-lines.npz")
    runs = [["lines.npz", "--input", "1011011"], ["classic-lines.npz", "--input", "1011011"]]
    for target in ("realtime", "classic", "bounded"):
        runs += [
            [machine, "--input", word, "--target", target]
            for machine, word in [
                ("bb5", ""),
                ("brackets", "([[()]])"),
                ("lookup", "11"),
                ("addition3", "1+1"),
            ]
            if (machine, target) != ("lookup", "bounded")
        ]
    runs.append(["increment", "--input", "101101", "--target", "universal"])
    page.open("increment")
    assert page.ask(FIRST_FAULTS, [data_of(cli, *run) for run in runs], 1000) == [None] * len(runs)
