"""A net with memory modules in the page: it runs the modules, and shows chunks changing hands."""

import random
from fractions import Fraction
from pathlib import Path

import pytest

import tmnn
from tests.show.reader import PHONE, PROJECTOR
from tests.show.test_page_faults import FIRST_FAULTS, data_of, fault_in_trace
from tests.show.test_page_layout import BOXES, box, holds

# Each stack's card. A chunk that is changing hands has a word in front of it.
CARDS = """return [...document.querySelectorAll(".stack")].map((card) => {
  const text = (selector) => card.querySelector(selector).textContent;
  const marks = (chunk) => ["arriving", "leaving", "new"].filter((kind) => chunk.classList.contains(kind));
  const chunks = (selector) =>
    [...card.querySelector(selector).children].map((chunk) => [...marks(chunk), chunk.textContent].join(" "));
  const top = [...card.querySelectorAll(".code b")].map((symbol) => symbol.textContent).join("");
  return { top, guard: text(".guard"), news: text(".news"), count: text(".count"),
           waiting: chunks(".waiting"), stored: chunks(".stored") };
});"""

# Six symbols make a chunk, and no two chunks are alike.
WORD = "000000" + "000001" + "000011" + "000111" + "001111"
LONG = ["increment", "--target", "bounded", "--input", WORD]


def cards_at(page, tick):
    page.fill("#scrubber", str(tick))
    return page.ask(CARDS)


def test_every_tick_is_that_of_trace_while_the_modules_fill_and_empty(page):
    given = ["increment", "--target", "bounded", "--input", "0" + "1" * 29, "--head", "14"]
    page.open(*given)
    page.assert_ticks_as(*given)
    assert page.assert_ends_as(*given)["tapes-fault"] == ""
    page.load("1" * 60)
    page.assert_ends_as("increment", "--target", "bounded", "--input", "1" * 60, "--head", "14")


def test_chunks_are_seen_to_change_hands_and_to_come_back(page):
    page.open(*LONG)
    left, right = at_first = page.ask(CARDS)
    assert (right["top"], right["guard"], right["waiting"]) == ("000000", "6 of 6", ["000001"])
    assert (right["stored"], right["count"]) == (["000011", "000111", "001111"], "3")
    assert (left["stored"], left["count"]) == (["empty"], "0")

    # The last symbol on top of the right stack is popped.
    _, right = cards_at(page, 12)
    assert (right["top"], right["waiting"]) == ("000001", ["leaving 000001"])
    assert right["news"] == "Used up: the next chunk moves up."
    _, right = cards_at(page, 13)
    assert (right["guard"], right["waiting"], right["count"]) == ("6 of 6", ["new 000011"], "2")
    assert right["news"] == "The module gave a chunk."
    page.click("[aria-label='right.waiting']")
    assert page.seen()["equation-value"].startswith("σ(0) = 0, then ")

    # A symbol is pushed on the full left stack, which holds the tape backwards.
    left, _ = cards_at(page, 28)
    assert (left["top"], left["news"]) == ("0", "Full: the chunks move down.")
    assert left["waiting"] == ["arriving 100000", "leaving 000000"]
    assert left["stored"] == ["arriving 000000", "______", "______"]
    left, _ = cards_at(page, 29)
    assert (left["guard"], left["waiting"]) == ("1 of 6", ["new 100000"])
    assert (left["stored"][0], left["news"]) == ("new 000000", "The module stored a chunk.")
    assert cards_at(page, 49)[1]["news"] == "The module gave blanks."

    page.press("End", "Home")
    assert page.ask(CARDS) == at_first


def test_what_the_cards_show_adds_up_to_the_stacks_of_trace(page, cli):
    page.open(*LONG)
    for step in cli("trace", *LONG, "--json").lines[::-9]:
        for card, stack in zip(cards_at(page, step["tick"]), step["stacks"][0].values(), strict=True):
            chunks = [chunk.split()[-1] for chunk in card["waiting"] + card["stored"] if chunk != "empty"]
            assert (card["top"] + "".join(chunks)).rstrip("_") == stack


def test_a_chunk_that_is_spoilt_in_a_module_is_found_and_shown(page, cli):
    net = tmnn.compile(tmnn.load_machine("increment"), target="bounded")
    tmnn.save_net(net.with_weight(source="left.evict", target="left.store", value="2/3"), "edited.npz")
    given = ["edited.npz", "--input", WORD]
    page.open(*given)
    page.assert_ticks_as(*given)
    assert page.press("End")["tapes-fault"] == fault_in_trace(cli, *given)
    assert page.ask(CARDS)[0]["stored"][0].startswith("new ? ")
    assert page.press("End")["verdict"] == cli("run", *given, "--json").json["verdict"] == "undecodable"


def test_random_edits_of_the_chunks_neurons_are_found_where_trace_finds_them(page, cli):
    net, rng = tmnn.compile(tmnn.load_machine("increment"), target="bounded"), random.Random(0)
    neurons = [neuron for neuron, role in enumerate(net.roles) if role.kind == "chunk"]
    given, pages, expected = ["edited.npz", "--input", "0" + "1" * 20], [], []
    while len(pages) < 8:
        source, weight = rng.choice(sorted(net.rows[neuron := rng.choice(neurons)].items()))
        value = weight + Fraction(rng.choice([-1, 1]), rng.choice([3, 4, 2**19]))
        edited = net.with_weight(source=net.names[source], target=net.names[neuron], value=value)
        tmnn.save_net(edited, "edited.npz")
        if fault := fault_in_trace(cli, *given, "--max-steps", 50):
            pages.append(data_of(cli, *given))
            expected.append(fault)
    page.open("increment")
    found = page.ask(FIRST_FAULTS, pages, 110)
    assert [f"At tick {fault['tick']:,}, {fault['reason']}." for fault in found] == expected


@pytest.mark.parametrize(
    "given", [["palindrome2", "--input", "abba" * 5], ["brackets", "--input", "((" * 9]], ids=str
)
def test_other_kinds_of_machine_run(page, given):
    page.open(*given, "--target", "bounded")
    page.assert_ticks_as(*given, "--target", "bounded")
    page.assert_ends_as(*given, "--target", "bounded")


def test_three_tapes_fit_the_screen(page):
    page.open("addition3", "--target", "bounded", "--input", "1011011011011+110110111")
    assert page.ask(
        "const main = document.querySelector('main'); return main.scrollHeight <= main.clientHeight"
    )


def test_the_chunks_on_the_move_and_the_news_fit_their_card(page):
    page.open(*LONG)
    for screen, tick in [(PROJECTOR, 28), (PHONE, 29), ((320, 568), 12), ((320, 568), 28)]:
        page.resize(screen)
        page.fill("#scrubber", str(tick))
        panel = box(page, "#stacks-panel")
        parts = page.ask(BOXES, ".news:not(:empty), .waiting .chunk, .stored .chunk:first-child")
        assert len(parts) > 4
        assert all(holds(panel, part) for part in parts), (screen, tick)
        assert page.ask("return document.documentElement.scrollWidth <= innerWidth")


def test_symbols_in_a_chunk_stay_text(page):
    Path("odd.tm").write_text("go <|b|>|' '|א -> * R go\n", encoding="utf-8")
    page.open("odd.tm", "--target", "bounded", "--input", "bbbb<b> א<b>")
    _, right = page.ask(CARDS)
    assert (right["waiting"], right["stored"]) == (["<b>␣"], ["א<b>"])
