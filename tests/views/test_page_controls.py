"""The page's form and keys: they act on what the reader sees, whatever was touched last."""

import pytest


@pytest.mark.parametrize(("control", "tick", "tape"), [("#tick-on", "1", "[1]1"), ("#to-end", "9", "[_]100")])
def test_a_move_loads_what_was_typed(page, control, tick, tape):
    page.open("increment", "--input", "1011")
    page.press("End")
    assert page.fill("#word", "11")["verdict"] == ""
    seen = page.click(control)
    assert (seen["tick"], seen["tapes"][0].strip("_")) == (tick, tape)


def test_play_and_the_scrubber_load_what_was_typed(page):
    page.open("increment", "--input", "1011")
    page.press(*["+"] * 5)
    page.fill("#word", "11")
    page.click("#play")
    assert page.wait_until("!player.playing")["details"].endswith("output 100")
    page.fill("#word", "00")
    assert page.fill("#scrubber", "2")["tapes"][0].strip("_") == "[0]0"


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


@pytest.mark.parametrize("control", ["#to-start", "#theme", "#input button", "#scrubber", "#speed"])
def test_keys_drive_the_run_after_a_click_on_a_control(page, control):
    settings = "return [player.speed, document.documentElement.dataset.theme]"

    def click():
        seen = page.click(control)
        # The menu opens, and has the keys until it is closed.
        return page.close_menu(control) if control == "#speed" else seen

    page.open("increment", "--input", "1" * 40)
    tick, before = int(click()["tick"]), page.ask(settings)
    assert (page.press("ArrowRight")["tick"], page.ask(settings)) == (str(tick + 1), before)
    click()
    before = page.ask(settings)
    assert page.press("Space")["play"] == "Pause"
    assert (page.press("Space")["play"], page.ask(settings)) == ("Play", before)


def test_a_control_that_is_reached_by_tab_keeps_its_keys(page):
    page.open("increment", "--input", "1011")
    page.click("#tick-on")
    seen = page.press("Tab", "Tab", "Space")
    assert (seen["verdict"], seen["play"]) == ("accept", "Play")
    page.press("Tab", "Tab", "ArrowDown")
    assert page.ask("return player.speed") == 4
