"""Redraws page.png, a screenshot of `tmnn view`. It needs chromium, playwright and Pillow."""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from tmnn import load_machine, view

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


def screenshot(machine, word, ticks):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "page.html")
        view(load_machine(machine), path, word)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        tab = browser.new_page(viewport={"width": 1280, "height": 720}, reduced_motion="reduce")
        tab.goto(path.as_uri())
        for _ in range(ticks):
            tab.keyboard.press("ArrowRight")
        tab.wait_for_selector(f"#tick:text-is('{ticks}')")
        return Image.open(io.BytesIO(tab.screenshot()))


if __name__ == "__main__":
    picture = screenshot("increment", "100111", ticks=11)
    small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(Path(__file__).with_name("page.png"), optimize=True)
