from contextlib import ExitStack
from functools import cache

import pytest

from tests.show import browsers
from tests.show.reader import LISTEN, Reader


@pytest.fixture(scope="session")
def driver_for():
    """Starts each browser when it is first needed, and keeps it for the session."""

    @cache
    def start(name):
        if lacking := browsers.missing(name):
            pytest.skip(f"needs {' and '.join(lacking)}")
        driver = running.enter_context(browsers.start(name))
        # If Selenium is the first to hang up on Firefox, it then waits ten seconds.
        running.callback(driver.close)
        driver.script.add_preload_script(function_declaration=LISTEN)
        return driver

    with ExitStack() as running:
        yield start


@pytest.fixture
def browser():
    """A test of what browsers do differently, such as keys, overrides this with `in_each_browser`."""
    return "chromium"


@pytest.fixture
def page(driver_for, browser, cli):
    """The test also fails on an error in the page, or on a request."""
    reader = Reader(driver_for(browser), cli)
    yield reader
    reader.assert_no_complaints()
