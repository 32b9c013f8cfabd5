"""Timing. All times are CPU time, user and system, which other programs disturb less than the clock's."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

TMNN = (sys.executable, "-m", "tmnn")

# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
"""
_RSS_BYTES = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    """`answer` is what a call returned, or what a process printed. Only a process has a peak memory."""

    seconds: float
    answer: Any
    megabytes: float | None = None


Job = Callable[[], Cost]


def call(function: Callable[..., Any], *arguments: Any, **options: Any) -> Job:
    def job() -> Cost:
        started = time.process_time()
        answer = function(*arguments, **options)
        return Cost(time.process_time() - started, answer)

    return job


def process(*command: object, exit_codes: Sequence[int] = (0,)) -> Job:
    """A whole process, from start to exit. Python may cache its bytecode, as it does once installed."""

    def job() -> Cost:
        done = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)],
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""},
            capture_output=True,
            encoding="utf-8",
            check=True,
        )
        code, seconds, peak = done.stderr.split()[-3:]
        if int(code) not in exit_codes:
            raise RuntimeError(f"{command} exited with {code}:\n{done.stderr}")
        return Cost(float(seconds), done.stdout, int(peak) * _RSS_BYTES / 1e6)

    return job


def best(*jobs: Job, rounds: int = 3) -> list[Cost]:
    """Each job's quickest run. They take turns, so that a busy spell falls on all of them."""
    runs = [[job() for job in jobs] for _ in range(rounds)]
    return [min(costs, key=lambda cost: cost.seconds) for costs in zip(*runs, strict=True)]


def require_same(work: str, *answers: object) -> None:
    """The time of a wrong answer is worth nothing."""
    if any(answer != answers[0] for answer in answers):
        raise RuntimeError(f"{work}: the answers differ")


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        yield Path(folder)
