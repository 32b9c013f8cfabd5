"""What only a real process shows: terminals, signals, closed pipes and imports."""

import os
import re
import select
import signal
from contextlib import suppress

import pytest
from rich.cells import cell_len

termios = pytest.importorskip("termios")

FOR_EVER = ["0RB---_0LA---", "--max-steps", 10**15]
STYLE = re.compile(r"\x1b\[[\d;]*m")


@pytest.fixture
def on_terminal(spawn):
    """Starts `tmnn` on a terminal of 80 columns. Gives the process, and a function that reads the screen."""
    screen, device = os.openpty()
    termios.tcsetwinsize(device, (24, 80))

    def read(until=None):
        data = b""
        with suppress(OSError):  # how Linux reports that the process has gone
            while not (until and until in data):
                assert select.select([screen], [], [], 60)[0]
                if not (more := os.read(screen, 65536)):
                    break
                data += more
        return STYLE.sub("", data.decode())

    def start(*arguments):
        process = spawn(
            *arguments,
            stdout=device,
            stderr=device,
            env=os.environ | {"TERM": "xterm"},
        )
        os.close(device)
        return process, read

    yield start
    os.close(screen)


@pytest.mark.parametrize("command", [["run"], ["run", "--direct"], ["trace", "--from", 10**14]])
def test_a_long_run_shows_progress_and_ctrl_c_says_how_far_it_got(on_terminal, command):
    process, read = on_terminal(*command, *FOR_EVER)
    assert re.search(r"running: [1-9][\d,]* steps", read(until=b" steps"))
    process.send_signal(signal.SIGINT)
    assert re.search(r"\x1b\[2Kinterrupted after [1-9][\d,]* steps[\d, a-z]*\r\n\Z", read())
    assert process.wait(60) == 130


@pytest.mark.parametrize(
    "command", [["trace"], ["trace", "--neurons", "--json"], ["run", "--inputs", "words"]]
)
def test_a_closed_pipe_ends_it_quietly(spawn, tmp_path, command):
    (tmp_path / "words").write_text("1\n" * 100_000)
    process = spawn(*command, *(["increment", "--json"] if "run" in command else FOR_EVER))
    assert process.stdout.readline()
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (141, b"")


@pytest.mark.parametrize(
    "arguments",
    [
        ["bb5", "--from", 1_000_000, "--to", 1_000_002],
        ["bb5", "--to", 700],
        ["split.tm", "--input", "ab" * 40],
        ["split.tm", "--neurons"],
    ],
)
def test_a_trace_fits_80_columns(on_terminal, samples, tmp_path, arguments):
    (tmp_path / "split.tm").symlink_to(samples / "split.tm")
    process, read = on_terminal("trace", *arguments)
    assert 60 < max(map(cell_len, read().splitlines())) <= 80
    assert process.wait(60) == 0


@pytest.mark.parametrize("command", [["run"], ["trace"], ["trace", "--neurons"], ["inspect", "--equations"]])
def test_a_user_s_text_cannot_drive_the_terminal(on_terminal, tmp_path, command):
    (tmp_path / "m.tm").write_text('name: "\x1b[2J"\np _ -> \x1b S "[/x]:x:\x1b[2J"')
    _, read = on_terminal(*command, "m.tm")
    shown = read()
    assert "\x1b" not in shown
    assert r"[/x]:x:\x1b[2J" in shown


def test_running_a_weight_file_imports_no_parser_and_no_tables(spawn, net_file):
    process = spawn("run", net_file(), "--input", "1011", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    out, err = process.communicate()
    imported = set(re.findall(r"\| +(\w+)", err.decode()))
    assert out == b"1100\n"
    assert "click" in imported
    assert imported.isdisjoint({"lark", "rich", "yaml"})
