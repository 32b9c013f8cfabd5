"""The page's form and keys: they act on what the reader sees, whatever was touched last."""

from tests.show.reader import in_each_browser


def test_every_move_loads_what_was_typed(page):
    page.open("increment", "--input", "1011")
    page.press("End", *["+"] * 5)
    for word, control, tick, tape in [("10", "#tick-on", "1", "[1]0"), ("11", "#to-end", "9", "[_]100")]:
        assert page.fill("#word", word)["verdict"] == ""
        seen = page.click(control)
        assert (seen["tick"], seen["tapes"][0].strip("_")) == (tick, tape)
    page.fill("#word", "1")
    page.click("#play")
    seen = page.wait_until("!player.playing")
    assert (seen["verdict"], seen["play"], seen["details"].endswith("output 10")) == ("accept", "Play", True)
    page.fill("#word", "1" * 19)
    assert 15 < int(page.click("#scrubber")["tick"]) < 28, "the middle of the new run's 43 ticks"


def test_a_refused_input_has_no_verdict_and_does_not_play(page):
    page.open("increment", "--input", "1011", "--head", "1")
    ended = page.press("End")
    assert ended["verdict"] == "accept"
    for field, text, objection in [("#word", "12", "not in the alphabet"), ("#head", "-1", "whole number")]:
        page.fill(field, text)
        for seen in (page.press("Enter"), page.click("#play")):
            assert objection in seen["objection"]
            assert (seen["verdict"], seen["play"], seen["tick"]) == ("", "Play", ended["tick"])
            assert "output" not in seen["details"]
        page.click("#word")
        assert page.press("Escape") == ended


@in_each_browser
def test_keys_drive_the_run_after_a_click_on_a_control(page):
    settings = "return [player.speed, document.documentElement.dataset.theme]"
    page.open("increment", "--input", "1" * 40)
    for control in ["#theme", "#input button", "#scrubber", "#speed"]:
        # A button would take the space bar for itself, and the others an arrow.
        seen = page.click(control)
        if control == "#speed":  # The menu opens, and has the keys until it is closed.
            page.close_menu(control)
        before = page.ask(settings)
        if control in ("#scrubber", "#speed"):
            assert page.press("ArrowRight")["tick"] == str(int(seen["tick"]) + 1), control
        else:
            assert [page.press("Space")["play"] for _ in range(2)] == ["Pause", "Play"], control
        assert page.ask(settings) == before, control


@in_each_browser
def test_a_control_that_is_reached_by_tab_keeps_its_keys(page):
    page.open("increment", "--input", "1011")
    page.click("#tick-on")
    seen = page.press("Tab", "Tab", "Space")
    assert (seen["verdict"], seen["play"]) == ("accept", "Play")
    page.press("Tab", "Tab", "ArrowDown")
    assert page.ask("return player.speed") == 4
