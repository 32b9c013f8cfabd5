import json
from fractions import Fraction

import pytest

import tmnn

BB4 = "1RB1LB_1LA0LC_1RZ1LD_1RD0RA"


def test_the_tape_goes_to_stdout_and_the_verdict_to_stderr(cli, net_file):
    assert cli("run", net_file(), "--input", "1011") == (
        0,
        "1100\n",
        "accept: state done, 8 steps, 11 ticks\n",
    )


@pytest.mark.parametrize(("options", "ticks"), [([], 110), (["--engine", "fast"], 110), (["--direct"], None)])
def test_json(cli, options, ticks):
    tape = "10111111111111"
    fields = {"input": "", "verdict": "halt", "state": "Z", "steps": 107, "ticks": ticks, "blank": "0"}
    fields |= {"score": 13, "cycles": False}
    assert cli("run", BB4, "--json", *options).json == fields | {"output": tape, "tapes": [tape]}


@pytest.mark.parametrize(
    ("options", "code", "tapes"),
    [
        ([], 0, ["!abba", "aa", "bb"]),
        (["--input", ""], 0, ["!", "", ""]),
        (["--input", "ac"], 1, ["ac", "a", ""]),
        (["--max-steps", 1], 3, ["abba", "a", ""]),
        (["--input", "ca", "--head", 1], 1, ["ca", "a", ""]),
        (["--input", "aa", "--tape", "2=_b", "--tape", "3=_c"], 1, ["aa", "ab", "c"]),
    ],
)
@pytest.mark.parametrize("subject", [["split-realtime.npz"], ["split-classic.npz"], ["split.tm", "--direct"]])
def test_where_a_run_starts_and_how_it_exits(cli, samples, subject, options, code, tapes):
    outcome = cli("run", samples / subject[0], *subject[1:], *options, "--json")
    assert (outcome.code, outcome.json["tapes"]) == (code, tapes)


def test_the_default_limit_is_a_million_steps(cli):
    assert cli("run", "0RB---_0LA---", "--json").json["steps"] == 1_000_000


def test_a_net_or_a_machine_on_stdin(cli, net_file):
    assert cli("run", "-", "--input", "1", stdin=net_file().read_bytes()).out == "10\n"
    assert cli("run", "-", "--input", "a", stdin="p a -> b R p").out == "b\n"


def test_a_file_beats_a_bundled_name(cli, tmp_path):
    (tmp_path / "increment").write_text("p 1 -> x R p")
    assert cli("run", "increment", "--input", "1").out == "x\n"


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("net.npz --input 102", "`2`, at position 3 of the input, is not in the alphabet"),
        ("net.npz --tape 2=1", "there is no tape 2"),
        ("net.npz --tape two", "as in 2=abc"),
        ("net.npz --tape 1=1 --input 1", "given twice"),
        ("net.npz --head -1", "--head"),
        ("net.npz --head 99999999999", "over the limit"),
        ("net.npz --max-steps -1", "--max-steps"),
        ("net.npz --direct", "needs a machine"),
        ("net.npz --target classic", "already compiled"),
        ("net.npz --input 1 --inputs -", "not both"),
        ("net.npz --inputs nowhere", "cannot read nowhere"),
        ("- --inputs -", "only one argument may be `-`"),
        ("incremnt", "did you mean the bundled `increment`?"),
        (".", "is a folder"),
    ],
)
def test_bad_usage(cli, net_file, arguments, reason):
    net_file()
    code, out, err = cli("run", *arguments.split())
    assert (code, out) == (2, "")
    assert reason in err


@pytest.mark.parametrize("engine", ["literal", "fast"])
def test_stacks_that_no_longer_decode(cli, net_file, target, engine):
    net = tmnn.load_net(net_file(target=target))
    final = next(name for name in net.names if name.endswith("right.final"))
    tmnn.save_net(net.with_bias(final, net.bias(final) + Fraction(1, 3000)), "bent.npz")
    arguments = ["bent.npz", "--input", "1011", "--engine", engine]
    for command in ("run", "trace"):
        code, _, err = cli(command, *arguments)
        assert (code, "the stack `right` no longer decodes" in err) == (3, True)
    assert cli("run", *arguments).out == ""
    assert cli("run", *arguments, "--json").json["output"] is None


@pytest.mark.parametrize(
    "data",
    [b"1\n\n11\n", b"1\r\n\r\n11\r\n", b"1\r\r11", b"\xef\xbb\xbf1\n\n11"],
    ids=["LF", "CRLF", "CR", "BOM"],
)
def test_inputs_as_people_save_them(cli, tmp_path, data):
    (tmp_path / "words.txt").write_bytes(data)
    for name in ("words.txt", "-"):
        assert cli("run", "increment", "--inputs", name, stdin=data)[:2] == (0, "10\n1\n100\n")


def test_inputs_keep_spaces_and_any_character(cli, tmp_path):
    (tmp_path / "spaces.tm").write_text("p ' ' -> . R p\np * -> * R q")
    lines = ["  a ", " \ufffd", " \u2028\x0c"]
    outcome = cli("run", "spaces.tm", "--inputs", "-", "--json", stdin="\n".join(lines))
    assert [line["output"] for line in outcome.lines] == ["..a ", ".\ufffd", ".\u2028\x0c"]


def test_a_bad_line_is_reported_in_its_place_and_the_rest_run(cli):
    data = b"1\n12\n\xff\n0\n"
    code, out, err = cli("run", "increment", "--inputs", "-", stdin=data)
    assert (code, out) == (2, "10\n\n\n1\n")
    assert "<stdin>:2: error: `2`" in err
    assert "<stdin>:3: error: this line is not UTF-8" in err

    lines = cli("run", "increment", "--inputs", "-", "--json", stdin=data).lines
    assert [line["verdict"] for line in lines] == ["accept", "error", "error", "accept"]
    assert lines[2] == {"input": "\ufffd", "verdict": "error", "error": lines[2]["error"]}


@pytest.mark.parametrize(("lines", "code"), [("", 0), ("c\na", 1), ("x\nc\na", 2), ("aaaaaaaa\nx\nc", 3)])
def test_inputs_exit_with_the_highest_code(cli, samples, lines, code):
    assert (
        cli("run", samples / "split-realtime.npz", "--inputs", "-", "--max-steps", 9, stdin=lines).code
        == code
    )


def test_a_line_s_result_does_not_depend_on_the_lines_before_it(cli, tmp_path):
    (tmp_path / "any.tm").write_text("p * -> x R q")
    outcome = cli("run", "any.tm", "--target", "classic", "--inputs", "-", "--json", stdin="x\nabcdefgh\nx")
    assert [line["output"] for line in outcome.lines] == ["x", "xbcdefgh", "x"]
    assert outcome.lines[0] == outcome.lines[2]


def test_inputs_stream(spawn, net_file):
    process = spawn("run", net_file(), "--inputs", "-", "--json", bufsize=0)
    for word, output in [(b"1\n", "10"), (b"1011\r\n", "1100")]:
        process.stdin.write(word)
        assert json.loads(process.stdout.readline())["output"] == output
    process.stdin.close()
    assert process.wait(60) == 0
