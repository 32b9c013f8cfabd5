"""The README and the manual say what the code does.

A page's fenced blocks run in order, in one fresh folder that holds a copy of `machines/`:

    ```console      `$ command` lines, each followed by its output, stdout and stderr together.
                    A line `...` matches any lines, and `...` within a line any text.
    ```tm flip.tm   written to that file, whatever the language
    ```python       executed
    ```pycon        run as a doctest, with the names that the page's Python has made so far

Any other block, such as `sh` or `text`, is only for reading. Without PyTorch or transformers, a page is
skipped from the block that imports it.
"""

import doctest
import inspect
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import click
import numpy as np
import pytest

import tmnn
from tmnn import limits
from tmnn.api.running import MAX_STEPS
from tmnn.cli.main import cli, main
from tmnn.clip.engines.run import _RUNAWAY_BITS, _RUNAWAY_BITS_IF_OVERDUE

ROOT = Path(__file__).parent.parent
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
FENCED = re.compile(r"^```(\w*) *(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# These parameters of public functions take private types, so the manual leaves them out.
FOR_THE_COMMAND_LINE = {"build", "progress"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def matches(expected, output):
    lines = (
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.rstrip().split("..."))) + r" *\n"
        for line in expected.splitlines()
    )
    return re.fullmatch("".join(lines), output.removesuffix("\n") + "\n" if output else "")


def run_in_process(arguments):
    """Starting Python would take most of a short command's time."""
    output = io.StringIO()
    with redirect_stdout(output), redirect_stderr(output):
        main(arguments)
    return output.getvalue()


def run_in_shell(command):
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    return subprocess.run(
        ["bash", "-c", command],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
    ).stdout


def run_console(block):
    before, *parts = re.split(r"^\$ (.*)\n", block, flags=re.MULTILINE)
    assert not before, "a console block starts with `$ `"
    for command, expected in zip(parts[::2], parts[1::2], strict=True):
        needs_no_shell = re.fullmatch(r"tmnn [\w ./=\"-]+", command)
        output = run_in_process(shlex.split(command)[1:]) if needs_no_shell else run_in_shell(command)
        assert matches(expected, output), f"$ {command}\nshould print:\n{expected}but printed:\n{output}"


def run_doctest(block, names):
    example = doctest.DocTestParser().get_doctest(block, names, "pycon block", None, 0)
    runner, report = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS), []
    assert not runner.run(example, out=report.append, clear_globs=False).failed, "".join(report)
    names.update(example.globs)


def run_examples(text):
    names = {}
    for language, file, block in FENCED.findall(text):
        if re.search(r"import .*\btorch\b|to_torch", block):
            pytest.importorskip("torch")
        if library := re.search(r"from (transformers|transformer_lens) import", block):
            pytest.importorskip(library[1])
        if file:
            Path(file).parent.mkdir(exist_ok=True)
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
        "```console\n$ tmnn run increment --input 1 --direct\n10\n```",
        "```python\nassert 1 == 2\n```",
        "```pycon\n>>> 1 + 1\n3\n```",
    ],
)
def test_a_wrong_example_fails(text):
    with pytest.raises(AssertionError):
        run_examples(text)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_relative_links_resolve(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCED.sub("", read(page))):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_index_lists_every_page_once():
    listed = re.findall(r"\]\((.*?)\)", read("index.md"))
    assert sorted([*listed, "index.md"]) == sorted(page.name for page in MANUAL)


@pytest.mark.parametrize("name", cli.list_commands(None))
def test_each_command_is_listed_and_its_section_has_every_option(name):
    page = read("commands.md")
    link = re.search(rf"\[`tmnn {name}\b.*?`\]\((.*?)\)", page)
    assert link
    if link[1].startswith("#"):
        sections = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", FENCED.sub("", page), re.M | re.S))
        mentioned = set(re.findall(r"`(-[\w-]+)", sections[name] + sections["Shared options"]))
        options = [
            option for option in cli.get_command(None, name).params if isinstance(option, click.Option)
        ]
        assert {flag for option in options for flag in option.opts} <= mentioned


def test_the_python_page_lists_the_exports_with_their_parameters():
    table = read("python.md").partition("## Names")[2].partition("\n## ")[0]
    listed = dict(re.findall(r"^\| `(\w+)(?:\((.*?)\))?` \|", table, re.MULTILINE))
    assert sorted(listed) == sorted(tmnn.__all__)
    for name, parameters in listed.items():
        if parameters:
            shown, real = map(inspect.signature, (eval(f"lambda {parameters}: 0"), getattr(tmnn, name)))
            assert list(shown.parameters.values()) == [
                parameter.replace(annotation=parameter.empty)
                for parameter in real.parameters.values()
                if parameter.name not in FOR_THE_COMMAND_LINE
            ], name


@pytest.mark.parametrize(
    ("machine", "options"),
    [
        ("increment", {}),
        ("increment", {"io": "lines"}),
        ("lookup", {}),
        ("mirror", {}),
        ("increment", {"target": "bounded"}),
        ("increment", {"target": "universal"}),
    ],
    ids=["plain", "lines", "advice", "guesses", "memory", "universal"],
)
def test_the_files_page_names_every_array_and_key_of_a_weight_file(tmp_path, machine, options):
    tmnn.save_net(tmnn.compile(tmnn.load_machine(machine), **options), tmp_path / "net.npz")
    with np.load(tmp_path / "net.npz") as file:
        meta = json.loads(file["meta"].item())
        written = {*file, *meta, *meta["readout"], *meta.get("lines", ()), *meta.get("memory", ())}
    section = read("files.md").partition("\n## The weight file\n")[2].partition("\n## ")[0]
    assert written - {"meta", "format"} <= set(re.findall(r"`(\w+)`", FENCED.sub("", section)))


def test_the_listed_limits_agree_with_the_code():
    page = " ".join(read("commands.md").split())
    in_code = [limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    groups = re.findall(r"- \*\*.*?\*\* (.*?)\.(?: |$)", page.partition("## Limits")[2])
    assert sorted("; ".join(groups).split("; ")) == sorted(f"{each.most:,} {each.what}" for each in in_code)
    assert f"after {MAX_STEPS:,} steps" in page
    assert f"{_RUNAWAY_BITS:,} bits longer" in page
    assert f"{_RUNAWAY_BITS_IF_OVERDUE:,} bits are enough" in page


def test_every_picture_is_shown():
    shown = re.findall(r"pictures/([\w-]+\.png)", "".join(map(read, PAGES)))
    assert set(shown) == {picture.name for picture in (ROOT / "docs" / "pictures").glob("*.png")}


def test_a_file_name_stands_for_one_example():
    files = {(file, block) for page in PAGES for _, file, block in FENCED.findall(read(page)) if file}
    assert len(files) == len(dict(files))


def test_every_path_on_the_architecture_page_exists():
    """A bare file name there is in the folder of the path before it."""
    root, folder = Path(__file__).parents[1], ""
    page = (root / "docs" / "architecture.md").read_text(encoding="utf-8").partition("Start reading")[0]
    for path in re.findall(r"`([\w/]+(?:/|\.py))`", page):
        folder = path.rpartition("/")[0] or folder
        places = [root / path, root / "tmnn" / path, root / "tmnn" / folder / path]
        assert any(place.exists() for place in places), path
