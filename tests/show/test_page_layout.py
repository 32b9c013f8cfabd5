"""What can be read on each screen: nothing is cut off or covered without a way to the rest."""

from itertools import combinations
from pathlib import Path

import pytest

from tests.show.reader import PHONE, PHONE_SIDEWAYS, PROJECTOR, in_each_browser

# The rectangle that each element's content takes, even where that spills out of the element.
BOXES = """return [...document.querySelectorAll(arguments[0])].map((found) => {
  const content = new Range();
  content.selectNodeContents(found);
  const { left, top, right, bottom } = (found.matches("span") ? content : found).getBoundingClientRect();
  return { left, top, right, bottom };
});"""

# The text of the elements that lie wholly or mostly within another, from top to bottom.
IN_VIEW = """const frame = document.querySelector(arguments[0]).getBoundingClientRect();
return [...document.querySelectorAll(arguments[1])].filter((found) => {
  const { top, bottom } = found.getBoundingClientRect();
  return frame.top < (top + bottom) / 2 && (top + bottom) / 2 < frame.bottom;
}).map((found) => found.textContent);"""


def box(page, selector):
    (only,) = page.ask(BOXES, selector)
    return only


def holds(outer, inner):
    """To within a pixel, as browsers round."""
    starts = all(outer[side] - 1 <= inner[side] for side in ("left", "top"))
    return starts and all(inner[side] <= outer[side] + 1 for side in ("right", "bottom"))


def overlap(a, b):
    sides = [("left", "right"), ("top", "bottom")]
    return all(max(a[start], b[start]) < min(a[end], b[end]) - 1 for start, end in sides)


def whole(screen):
    return {"left": 0, "top": 0, "right": screen[0], "bottom": screen[1]}


def middle(seen):
    """The cells around the middle of the first tape."""
    before, cell, after = seen["tapes"][0].replace("]", "[").split("[")
    return f"{before[-2:]}[{cell}]{after[:2]}"


@pytest.mark.parametrize(("screen", "browser"), [(PROJECTOR, "chromium"), (PHONE, "firefox")], ids=str)
def test_the_whole_answer_can_be_read(page, screen):
    page.open("increment", "--input", "1" * 59, screen=screen)
    assert page.press("End")["details"].endswith(f"output 1{'0' * 59}")
    answer = box(page, "#details .symbols")
    assert holds(box(page, "#outcome"), answer)
    assert holds(whole(screen), answer)

    page.load("1" * 700)
    assert page.press("End")["details"].endswith(f"output (701 symbols) 1{'0' * 700}")
    assert holds(box(page, "main"), box(page, "#tapes"))
    page.wheel("#outcome", down=5000)
    page.wait_until(
        "byId('outcome').scrollTop + byId('outcome').clientHeight >= byId('outcome').scrollHeight - 1"
    )
    assert box(page, "#details .symbols")["bottom"] <= box(page, "#outcome")["bottom"] + 1


@in_each_browser
def test_the_tape_pans_to_both_its_ends(page):
    letters = "abcdefghijklmnopqrstuvwxyz"
    Path("walk.tm").write_text("go * -> * R go\n")
    page.open("walk.tm", "--input", letters + letters.upper(), "--head", "26", screen=PHONE)
    assert middle(page.seen()) == "yz[A]BC"
    assert middle(page.drag("#tapes", -80)) == "AB[C]DE"
    assert middle(page.drag("#tapes", 120, by="touch")) == "xy[z]AB"
    assert middle(page.wheel("#tapes", right=130)) == "AB[C]DE"
    assert middle(page.click("#pan-right")) == "GH[I]JK"
    assert middle(page.press("ArrowRight", "ArrowRight", "ArrowRight")) == "HI[J]KL"

    assert middle(page.press(*"]]]")) == "XY[Z]__"
    assert [page.find(side).is_displayed() for side in ("#pan-left", "#pan-right")] == [True, False]
    assert middle(page.press(*"[" * 9)) == "__[a]bc"
    assert [page.find(side).is_displayed() for side in ("#pan-left", "#pan-right")] == [False, True]
    assert middle(page.click("#to-head")) == "zA[B]CD"
    assert not page.find("#to-head").is_displayed()


@in_each_browser
def test_no_control_covers_another_or_a_long_count_and_the_input_has_room(page):
    page.open("increment", "--input", "11", "--head", "1")
    for screen in [PHONE, (320, 568), PHONE_SIDEWAYS, (568, 320), (1024, 768)]:
        page.resize(screen)
        page.ask("""for (const id of ["step", "tick"]) write(byId(id), "1,280,000");
                    write(byId("length"), "of 2,560,000+");""")
        parts = page.ask(BOXES, "input, header button, footer button, #speed, #counts > span")
        assert not [part for part in parts if not holds(whole(screen), part)], screen
        assert not [pair for pair in combinations(parts, 2) if overlap(*pair)], screen
        assert parts[0]["right"] - parts[0]["left"] > 100, screen


def test_a_stack_machines_rules_are_whole_and_its_contents_start_at_the_left(page):
    page.open("mirror", "--input", "abba")
    assert page.ask("return byId('listing').scrollWidth <= byId('listing').clientWidth")
    panel, head = box(page, "#tapes"), page.ask(BOXES, ".cell.right")[0]
    assert panel["left"] < head["left"] < panel["left"] + (panel["right"] - panel["left"]) / 4


def test_a_phone_on_its_side_gives_the_panels_most_of_its_height(page):
    page.open("increment", screen=PHONE_SIDEWAYS)
    height = PHONE_SIDEWAYS[1]
    assert box(page, "footer")["top"] - box(page, "header")["bottom"] > 0.7 * height
    page.ask("scrollTo(0, 200)")
    assert box(page, "header")["bottom"] < 0
    assert 0.85 * height < box(page, "footer")["top"] < box(page, "footer")["bottom"] <= height + 1


def test_before_the_first_step_it_says_what_to_do(page):
    assert page.open("increment")["state"] == "none yet"
    assert "Press Play" in page.find("#control-caption").text
    assert page.press("PageDown")["state"] == "right"
    assert "Press Play" not in page.find("#control-caption").text


@pytest.mark.parametrize(("screen", "browser"), [(PROJECTOR, "firefox"), (PHONE, "chromium")], ids=str)
def test_a_long_list_of_rules_says_what_it_shows_and_scrolls_to_its_end(page, screen):
    rules = [(f"s{state}", symbol, f"s{state + 1}") for state in range(96) for symbol in "01"]
    Path("many.tm").write_text("".join(f"{old} {symbol} -> 1 R {new}\n" for old, symbol, new in rules))
    texts = [f"{old}{symbol}→1 R{new}" for old, symbol, new in rules]

    def shown():
        rows = page.ask(IN_VIEW, "#listing", "#listing tr")
        first = texts.index(rows[0])
        assert rows == texts[first : first + len(rows)]
        assert page.find("#listing-note").text == f"rules {first + 1}–{first + len(rows)} of 192"
        return rows

    page.open("many.tm", "--input", "1" * 90, screen=screen)
    assert shown()[0] == texts[0]
    assert page.fill("#scrubber", "52")["rule"] == "s50 1 → 1 R s51"
    assert texts[101] in shown()
    page.ask("byId('listing').scrollTop = 1e6")
    assert shown()[-1] == texts[-1]


def test_a_long_state_name_is_shown_whole(page):
    Path("long.tm").write_text(f"{'carry_' * 9} _ -> 1 R done\n")
    page.open("long.tm", screen=PHONE)
    assert page.press("PageDown")["state"] == "carry_" * 9
    assert page.ask("return byId('state').scrollWidth <= byId('state').clientWidth")
    assert holds(box(page, "#control-panel"), box(page, "#state"))
