import pytest

from tests.views import browsers
from tests.views.reader import LISTEN, Reader


@pytest.fixture(scope="session", params=list(browsers.PROGRAMS))
def browser(request):
    if lacking := browsers.missing(request.param):
        pytest.skip(f"needs {' and '.join(lacking)}")
    with browsers.start(request.param) as driver:
        driver.script.add_preload_script(function_declaration=LISTEN)
        yield driver
        # If Selenium is the first to hang up on Firefox, it then waits ten seconds.
        driver.close()


@pytest.fixture
def page(browser, cli):
    """Runs a test in each browser. The test also fails on an error in the page, or on a request."""
    reader = Reader(browser, cli)
    yield reader
    reader.assert_no_complaints()
