import gc
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import tmnn
from tmnn.cli.main import main
from tmnn.kernel import kernel_name

# CI, which lets no test skip, also has the time for more examples.
settings.register_profile(
    "seeded",
    max_examples=100 if os.environ.get("TMNN_NO_SKIPS") else 25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# As in the command: compiling and proving make millions of objects, and next to no cycles.
gc.set_threshold(100_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _unless_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _unless_skipped((yield))


def _unless_skipped(report):
    """CI installs everything, so there a skip means that something went untested."""
    if report.skipped and os.environ.get("TMNN_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"no test may skip here: {report.longrepr}"
    return report


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def lines(self):
        """Each line of stdout, as JSON."""
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def json(self):
        (only,) = self.lines
        return only


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs `tmnn` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMNN_TRACEBACK", "1")

    def run(*arguments, stdin=b""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        capsys.readouterr()
        code = main(list(map(str, arguments)))
        outcome = Outcome(code, *capsys.readouterr())
        # A crash exits 2 like bad input, so a test of bad input would not notice one by itself.
        assert "unexpected failure" not in outcome.err + outcome.out
        return outcome

    return run


def allow_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A test run in the background would pass on "ignore".


@pytest.fixture
def spawn(tmp_path):
    """Starts `tmnn` as a process of its own, on pipes unless told otherwise, and ends it after the test."""
    started = []

    def start(*arguments, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = [sys.executable, "-m", "tmnn", *map(str, arguments)]
        started.append(
            subprocess.Popen(command, cwd=tmp_path, **{"preexec_fn": allow_ctrl_c} | pipes | options)
        )
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture(params=["realtime", "classic"])
def target(request):
    return request.param


@pytest.fixture(params=["native", "pure Python"])
def kernel(request, monkeypatch):
    """Runs a test on each kernel."""
    monkeypatch.setenv("TMNN_PURE_PYTHON", "0" if request.param == "native" else "1")
    if kernel_name() != request.param:
        pytest.skip("the native kernel was not built")
    return request.param


@pytest.fixture(scope="session")
def samples():
    """The folder of files that every later version must go on reading."""
    return Path(__file__).parent / "data"


@pytest.fixture
def net_file(tmp_path):
    """Writes a weight file, edited with numpy alone: `edit` gets its arrays, and `meta` as a dict."""

    def write(edit=lambda file: None, machine="increment", target="realtime"):
        path = tmp_path / "net.npz"
        tmnn.save_net(tmnn.compile(tmnn.load_machine(machine), target=target), path)
        with np.load(path, allow_pickle=False) as archive:
            file = {**archive, "meta": json.loads(archive["meta"].item())}
        edit(file)
        if isinstance(file.get("meta"), dict):
            file["meta"] = json.dumps(file["meta"])
        np.savez(path, **file)
        return path

    return write
