"""Starting a headless browser from the programs on the PATH. Given both, Selenium downloads nothing."""

import os
import shutil
from importlib.util import find_spec

PROGRAMS = {"chromium": ("chromium", "chromedriver"), "firefox": ("firefox", "geckodriver")}

# Left to itself, each browser calls its maker as it starts.
_CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-first-run",
]
_FIREFOX_PREFERENCES = {"network.dns.disabled": True}


def missing(name):
    """What would have to be installed to start this browser."""
    programs = [program for program in PROGRAMS[name] if not shutil.which(program)]
    return programs if find_spec("selenium") else [*programs, "selenium"]


def start(name):
    """A WebDriver whose pages prefer reduced motion."""
    if lacking := missing(name):
        raise FileNotFoundError(f"needs {' and '.join(lacking)}")
    from selenium import webdriver

    browser, driver = map(shutil.which, PROGRAMS[name])
    if name == "chromium":
        options, service, kind = webdriver.ChromeOptions(), webdriver.ChromeService, webdriver.Chrome
        # Chromium refuses to start its sandbox as root.
        as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        for flag in [*_CHROMIUM_FLAGS, *as_root, "--force-prefers-reduced-motion", "--disable-dev-shm-usage"]:
            options.add_argument(flag)
    else:
        options, service, kind = webdriver.FirefoxOptions(), webdriver.FirefoxService, webdriver.Firefox
        for preference, value in {**_FIREFOX_PREFERENCES, "ui.prefersReducedMotion": 1}.items():
            options.set_preference(preference, value)
    options.add_argument("--headless")
    options.binary_location, options.enable_bidi = browser, True
    service = service(driver)
    if name == "firefox":
        # Selenium would pick a port that is free now, and a driver may take it before Firefox has started.
        service.service_args = ["--websocket-port", "0"]
    started = kind(options=options, service=service)
    # By default, every answer over BiDi is awaited for a tenth of a second.
    started.command_executor.client_config.websocket_interval = 0.005
    return started
