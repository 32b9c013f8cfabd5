"""Redraws page.png, a screenshot of `tmnn view`. It needs chromium, chromedriver, Selenium and Pillow."""

import io
import runpy
import tempfile
from pathlib import Path

from PIL import Image
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from tmnn import load_machine, view

start_browser = runpy.run_path(str(Path(__file__).parents[2] / "tests/show/browsers.py"))["start"]


def screenshot(machine, word, ticks):
    with tempfile.TemporaryDirectory() as folder, start_browser("chromium") as driver:
        path = Path(folder, "page.html")
        view(load_machine(machine), path, word)
        size = {"width": 1280, "height": 720}
        driver.browsing_context.set_viewport(context=driver.current_window_handle, viewport=size)
        driver.get(path.as_uri())
        ActionChains(driver).send_keys(Keys.ARROW_RIGHT * ticks).perform()
        WebDriverWait(driver, 10).until(lambda _: driver.find_element("id", "tick").text == str(ticks))
        return Image.open(io.BytesIO(driver.get_screenshot_as_png()))


if __name__ == "__main__":
    picture = screenshot("increment", "100111", ticks=11)
    small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(Path(__file__).with_name("page.png"), optimize=True)
