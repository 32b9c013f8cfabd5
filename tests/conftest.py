import io
import json
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from tmnn.cli.main import main

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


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

    def run(*arguments, stdin=b""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        capsys.readouterr()
        code = main(list(map(str, arguments)))
        return Outcome(code, *capsys.readouterr())

    return run
