"""The README and the manual say what the code does.

A page's fenced blocks run in order, in one fresh folder that holds a copy of `machines/`:

    ```console      `$ command` lines, each followed by its output, stdout and stderr together.
                    A line `...` matches any lines, and `...` within a line any text.
    ```tm flip.tm   written to that file, whatever the language
    ```python       executed
    ```pycon        run as a doctest, with the names that the page's Python has made so far

Any other block, such as `sh` or `text`, is only for reading.
"""

import doctest
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*) *(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def matches(expected, output):
    lines = (
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.rstrip().split("..."))) + r" *\n"
        for line in expected.splitlines()
    )
    return re.fullmatch("".join(lines), output.removesuffix("\n") + "\n" if output else "")


def run_console(block):
    before, *parts = re.split(r"^\$ ((?:.*\\\n)*.*)\n", block, flags=re.MULTILINE)
    assert not before, "a console block starts with `$ `"
    commands, expectations = parts[::2], parts[1::2]
    # A NUL ends each command's output. Its exit code is kept, for an `echo $?` that follows.
    script = "".join(f"{command}\ncode=$?; printf '\\0'; (exit $code)\n" for command in commands)
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    shell = subprocess.run(
        ["bash", "-c", script],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
    )
    for command, expected, output in zip(commands, expectations, shell.stdout.split("\0")[:-1], strict=True):
        assert matches(expected, output), f"$ {command}\nshould print:\n{expected}but printed:\n{output}"


def run_doctest(block, names):
    example = doctest.DocTestParser().get_doctest(block, names, "pycon block", None, 0)
    runner, report = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS), []
    assert not runner.run(example, out=report.append, clear_globs=False).failed, "".join(report)
    names.update(example.globs)


def run_examples(text):
    names = {}
    for language, file, block in FENCED.findall(text):
        if file:
            Path(file).write_text(block, encoding="utf-8")
        elif language == "console":
            run_console(block)
        elif language == "python":
            exec(block, names)
        elif language == "pycon":
            run_doctest(block, names)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "machines", tmp_path / "machines")
    monkeypatch.chdir(tmp_path)


@each_page
@pytest.mark.usefixtures("folder")
def test_examples_run_as_shown(page):
    run_examples(read(page))


@pytest.mark.parametrize(
    "text",
    [
        "```console\n$ echo a\nb\n```",
        "```console\n$ echo a >&2\n```",
        "```console\n$ echo a; echo b\na...\n```",
        "```console\n$ false\n$ echo $?\n0\n```",
        "```python\nassert 1 == 2\n```",
        "```pycon\n>>> 1 + 1\n3\n```",
    ],
)
def test_a_wrong_example_fails(text):
    with pytest.raises(AssertionError):
        run_examples(text)
