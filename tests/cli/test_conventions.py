"""What all commands do alike: their help, their usage errors, and their care for the files they write."""

import re
from pathlib import Path
from xml.etree import ElementTree

import click
import pytest

from tmnn.cli.main import cli as top


def walk(group, path=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield " ".join([*path, name]), command
        if isinstance(command, click.Group):
            yield from walk(command, (*path, name))


COMMANDS = dict(walk(top))
MANUAL = "".join(page.read_text(encoding="utf-8") for page in Path(__file__).parents[2].glob("docs/*.md"))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_explained_in_the_help_and_in_the_manual(cli, name):
    command, shown = COMMANDS[name], cli(*name.split(), "--help")
    assert shown.code == 0
    assert not re.search("x[<>]=", shown.out)
    assert not command.get_short_help_str(62).endswith("...")
    for option in command.params:
        if isinstance(option.type, click.Choice):
            assert not option.type.case_sensitive, option.name
        if isinstance(option, click.Option):
            assert not (option.help or "Default").startswith("Default"), option.name
            assert option.opts[-1] in MANUAL


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("chek", "no such command `chek`; did you mean `check`?"),
        ("ntm trian", "no such command `trian`; did you mean `train`?"),
        ("memnn go", "the commands are world, train, eval, ask, index, lookup"),
        ("run increment 1011", "unexpected argument `1011`; an input goes after --input"),
        ("run increment --head x", "`x` is not a whole number from 0 up; see `tmnn run --help`"),
        ("run mine", "did you mean `mine.tm`?"),
        ("run increment.tm", "no such file or bundled machine; did you mean the bundled `increment`?"),
        ("run increment --ablate zzz", "`tmnn inspect --equations` lists them"),
        ("run net.onnx", "is an export, which tmnn cannot read"),
        ("check mine.tm mine.tm", "add --all"),
        ("check .", "`tmnn check --all` and `tmnn compare` take folders"),
        ("check mine.tm --timeout nan", "not a number from 0 up"),
        ("convert mine.tm", "give --to"),
        ("trace mine.tm --target ntm --neurons", "has no clip neurons"),
        # An option that would have no effect
        ("check mine.tm --input a --random 5", "--random does not apply"),
        ("check mine.tm --jobs 2", "--jobs does not apply without --all"),
        ("compile mine.tm --emit pda --target ntm --cells 5", "--target does not apply"),
        ("plot mine.tm --kind states --target classic -o x.dot", "--target does not apply"),
        ("plot mine.tm --kind weights --max-steps 3 -o x.svg", "--max-steps does not apply"),
        ("trace mine.tm --neurons -o x.npz", "--neurons does not apply"),
        # A name that promises another kind of file
        ("check --all --junit mine.tm increment", "end its name in .xml"),
        ("check increment --junit -", "needs the name of a file"),
        ("compile increment -o mine.tm", "end its name in .npz"),
        ("compile increment -o net.onnx", "end its name in .npz"),
        ("trace increment -o table.txt", "end its name in .npz"),
        ("view increment -o page.PNG", "end its name in .html"),
        ("convert increment --to yaml -o x.jff", "end its name in .yaml"),
        ("ntm train copy -o mine.tm", "end its name in .npz"),
        ("plot increment -o nowhere/x.svg", "there is no folder nowhere"),
    ],
)
def test_a_slip_gets_one_line_and_changes_no_file(cli, arguments, message):
    files = {"mine.tm": "p a -> b R p", "net.onnx": "old"}
    for name, text in files.items():
        Path(name).write_text(text)
    code, out, err = cli(*arguments.split())
    assert (code, out, err[:7], err.count("\n")) == (2, "", "error: ", 1)
    assert message in err
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


def test_a_group_with_no_command_shows_its_help_in_the_order_of_use(cli):
    listed = cli("ntm").err.partition("Commands:\n")[2]
    assert [line.split()[0] for line in listed.splitlines()] == ["train", "eval", "plot", "compare"]


@pytest.mark.parametrize(
    ("ending", "format"), [("tm", "tm"), ("PDA", "pda"), ("yml", "yaml"), ("jff", "jflap")]
)
def test_convert_takes_the_format_from_the_ending(cli, ending, format):
    assert cli("convert", "increment", "-o", f"m.{ending}").code == 0
    assert Path(f"m.{ending}").read_text() == cli("convert", "increment", "--to", format).out
    assert cli("run", f"m.{ending}", "--input", "1011").out == "1100\n"


@pytest.mark.parametrize("command", ["run words.txt", "memnn train words.txt -o m.npz", "circuits words.txt"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "latin-1"])
def test_text_in_another_encoding_is_named_as_that(cli, command, encoding):
    Path("words.txt").write_text("1 Joe left.\n" + "é" * (encoding == "latin-1"), encoding=encoding)
    assert "not UTF-8 text; save the file as UTF-8" in cli(*command.split()).err


def test_a_machine_that_cannot_be_read_is_an_error_in_the_junit_file(cli):
    assert cli("check", "missing.tm", "--junit", "report.xml").code == 2
    assert "no such file" in ElementTree.parse("report.xml").find(".//error").get("message")


def test_a_folder_does_not_hide_the_bundled_machine_of_its_name(cli):
    Path("bb2").mkdir()
    assert cli("check", "bb2").code == 0


def test_a_log_that_stands_for_stdout_is_added_to(spawn, tmp_path):
    (log := tmp_path / "log").write_text("before\n")
    with log.open("a") as stream:
        assert (
            spawn("convert", "bb2", "--to", "bbchallenge", "-o", "/dev/stdout", stdout=stream).wait(60) == 0
        )
    assert log.read_text() == "before\n1RB1LB_1LA1RZ\n"


def test_only_a_terminal_is_told_that_the_tape_starts_blank(cli, monkeypatch):
    assert "--input" not in cli("run", "palindrome").err
    monkeypatch.setattr("tmnn.cli.opening.is_terminal", lambda stream: True)
    assert "no --input, so the tape starts blank" in cli("run", "palindrome").err
    assert "--input" not in cli("run", "palindrome", "--input", "").err
