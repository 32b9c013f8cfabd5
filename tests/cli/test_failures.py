"""A failure is never taken for an answer: it gets a message, and an exit code other than 0 and 1."""

import errno
import os
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from tmnn.cli import terminal, workers
from tmnn.cli.main import main
from tmnn.model.files import read_file

resource = pytest.importorskip("resource")

BB5 = ["bb5", "--max-steps", "5e7"]


def limited(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


@pytest.mark.parametrize(
    ("command", "unbuffered"),
    [
        # Text and bytes take different ways out, so each is tried with and without a buffer.
        (["run", *BB5], ""),
        (["run", "increment", "--inputs", "words", "--json"], "1"),
        (["compile", "sort", "-o", "-"], ""),
        (["compile", "sort", "-o", "-"], "1"),
        (["view", "increment", "-o", "-"], "1"),
        (["convert", "circuit", "--to", "tm"], "1"),
    ],
    ids=lambda value: " ".join(value[:3]),
)
def test_output_that_is_cut_short_is_a_failure(spawn, tmp_path, command, unbuffered):
    (tmp_path / "words").write_text("1" * 3_000 + "\n")
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"}
    with (tmp_path / "out").open("wb") as out:
        process = spawn(
            *command, stdout=out, env=environment, preexec_fn=limited(resource.RLIMIT_FSIZE, 1024)
        )
        assert (process.wait(120), process.stderr.read()) == (2, b"error: File too large\n")


@pytest.mark.parametrize(
    ("command", "unbuffered"),
    [(["run", "increment", "--input", "1"], ""), (["run", "nothing"], "1"), (["--bogus"], "")],
)
def test_a_full_stderr_is_a_failure(spawn, command, unbuffered):
    if not Path("/dev/full").exists():
        pytest.skip("there is no device that is always full")
    with Path("/dev/full").open("wb") as full:
        assert spawn(*command, stderr=full, env=os.environ | {"PYTHONUNBUFFERED": unbuffered}).wait(60) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_running_out_of_memory_is_a_failure(spawn):
    process = spawn(
        "run", "1RA1RA", "--max-steps", "4e8", preexec_fn=limited(resource.RLIMIT_AS, 500 * 2**20)
    )
    assert (process.communicate(timeout=120), process.returncode) == ((b"", b"error: out of memory\n"), 2)


@pytest.mark.parametrize(
    "failure", [ZeroDivisionError("oops"), RecursionError("oops"), SystemExit(1), SystemExit(0)]
)
def test_a_failure_that_nobody_foresaw_exits_2_with_one_line(monkeypatch, capsys, failure):
    def fail(*arguments):
        raise failure

    monkeypatch.delenv("TMNN_TRACEBACK", raising=False)
    monkeypatch.setattr("tmnn.api.runner.Runner.run", fail)
    assert main(["run", "increment", "--input", "1"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"error: unexpected failure: {type(failure).__name__}")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_during_a_write_leaves_the_old_file_and_no_other(tmp_path, number):
    (tmp_path / "net.npz").write_text("old")
    script = (
        "import os, signal, sys; from tmnn.cli.main import main;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL);"
        f"os.fsync = lambda _: signal.raise_signal({number}); sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "compile", "increment", "-o", "net.npz"]
    assert subprocess.run(command, cwd=tmp_path, check=False).returncode == 128 + number
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("net.npz", "old")]


@pytest.mark.parametrize(
    "command", ["compile increment -o f.npz", "convert increment -o f.tm", "check increment --junit f.xml"]
)
def test_a_read_only_file_is_not_replaced(cli, command):
    (file := Path(command.split()[-1])).write_text("old")
    file.chmod(0o444)
    outcome = cli(*command.split())
    assert (outcome.code, "read-only" in outcome.err, file.read_text()) == (2, True, "old")


def test_nor_is_it_from_python(tmp_path):
    import tmnn

    (file := tmp_path / "net.npz").touch(0o444)
    with pytest.raises(tmnn.TmnnError, match="read-only"):
        tmnn.save_net(tmnn.compile(tmnn.load_machine("increment")), file)


@pytest.mark.parametrize(
    ("command", "warns"),
    [
        ("trace increment -o x.csv", True),
        ("compile increment -o x.pt", True),
        ("compile increment -o x.2", False),
    ],
)
def test_a_name_that_promises_another_format_gets_a_warning(cli, command, warns):
    outcome = cli(*command.split())
    assert (outcome.code, "will be a .npz file" in outcome.err) == (0, warns)


def test_wildcards_that_the_shell_left_are_expanded(cli):
    for name in ("a.tm", "b.tm", "c[1].tm"):
        Path(name).write_text("p _ -> 1 R q")
    assert [row["path"] for row in cli("check", "--all", "?.tm", "c[1].tm", "--json").lines] == [
        "a.tm",
        "b.tm",
        "c[1].tm",
    ]
    assert cli("run", "a*.tm")[:2] == (0, "1\n")
    assert "matches 3 files" in cli("run", "*.tm").err


@pytest.mark.parametrize(("platform", "code"), [("win32", 141), ("linux", 2)])
def test_on_windows_a_closed_pipe_is_an_invalid_argument(cli, monkeypatch, platform, code):
    def closed(*arguments):
        monkeypatch.setattr(sys, "platform", platform)
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr("tmnn.cli.run.say_all", closed)
    assert cli("run", "increment").code == code


def test_a_device_that_claims_to_be_a_terminal_and_has_no_size_is_none(monkeypatch):
    with Path(os.devnull).open("w") as null:
        monkeypatch.setattr(null, "isatty", lambda: True, raising=False)
        assert (null.isatty(), terminal.is_terminal(null)) == (True, False)


@pytest.mark.parametrize(("platform", "count"), [("win32", 61), ("linux", 100)])
def test_windows_gets_no_more_workers_than_it_can_wait_for(monkeypatch, platform, count):
    monkeypatch.setattr(sys, "platform", platform)
    assert workers.worker_count(100, tasks=500) == count


@pytest.mark.parametrize(
    ("kept", "command"),
    [
        ("net.npz", ["trace", "n*.npz", "--input", "1"]),
        ("own.tm", ["convert", "own.t*", "--to", "tm"]),
        ("digits", ["trace", "lookup", "--input", "1", "--advice", "digits"]),
    ],
)
def test_no_way_of_naming_an_input_lets_the_output_replace_it(cli, kept, command):
    cli("compile", "increment", "-o", "net.npz")
    Path("own.tm").write_text("# A comment.\np _ -> 1 R q")
    Path("digits").write_text("1" * 100)
    before = Path(kept).read_bytes()
    done = cli(*command, "-o", kept)
    assert (done.code, Path(kept).read_bytes()) == (2, before)
    assert "the input's own file" in done.err


@pytest.mark.parametrize(
    ("closed", "command", "code"),
    [
        (0, ["run", "increment", "--inputs", "-"], 2),
        (1, ["run", "increment", "--input", "1"], 2),
        (1, ["compile", "increment", "-o", "-"], 2),
        (1, ["compile", "increment", "-o", "net.npz"], 0),
        (2, ["run", "increment", "--input", "1"], 0),
    ],
)
def test_a_closed_stream_is_a_failure_only_if_input_or_a_result_needs_it(tmp_path, closed, command, code):
    done = subprocess.run(
        [sys.executable, "-m", "tmnn", *command],
        cwd=tmp_path,
        preexec_fn=lambda: os.close(closed),
        check=False,
    )
    assert done.returncode == code


def test_reading_a_small_weight_file_takes_little_memory(cli):
    cli("compile", "increment", "-o", "net.npz")
    tracemalloc.start()
    try:
        read_file("net.npz")
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_a_linked_folder_is_named_among_what_was_skipped(cli):
    for folder in ("here", "elsewhere"):
        Path(folder).mkdir()
        Path(folder, "a.tm").write_text("p _ -> 1 R q")
    Path("here/link").symlink_to("../elsewhere")
    assert "skipped 1 file in here: here/link" in cli("check", "--all", "here").err
    strict = cli("check", "--all", "here", "--strict")
    assert (strict.code, "error: skipped 1 file" in strict.err) == (2, True)
