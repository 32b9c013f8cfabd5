import csv
import json
import os
import random
import signal
import time
from pathlib import Path

import pytest

import tmnn
from benchmarks.machines import random_lines

BB2, BB4 = "1RB1LB_1LA1RZ", "1RB1LB_1LA0LC_1RZ1LD_1RD0RA"
LINES = list(random_lines(30, states=3, chance=random.Random(2)))
LINES += ["1RB---_1LA1RB", "---1RA", "------", "1RB2LA1RA_2LA---0RB", "0RA", "1RB1LB_1LA1RE"]


@pytest.fixture
def sweep(cli):
    Path("list.txt").write_text("\n".join(LINES))
    return lambda *options: cli("run", "--machines", "list.txt", "--max-steps", 300, *options)


def test_each_line_gets_what_it_would_by_itself(sweep):
    through_nets, direct = sweep("--json"), sweep("--json", "--direct", "--jobs", 1)
    for line, net, plain in zip(LINES, through_nets.lines, direct.lines, strict=True):
        alone = tmnn.run(tmnn.parse_machine(line), max_steps=300, direct=True)
        for found in (net, plain):
            assert found["machine"] == line
            for field in ("verdict", "state", "steps", "output", "score", "cycles"):
                assert found[field] == getattr(alone, field), (line, field)
        assert net["ticks"] > net["steps"]
        assert plain["ticks"] is None
    assert through_nets.code == direct.code == 3


@pytest.mark.parametrize("direct", [[], ["--direct"]])
def test_published_scores(cli, direct):
    done = cli("run", "--machines", "-", "--csv", *direct, stdin=f"{BB2}\n{BB4}\n1RB2LB1RZ_2LA2RB1LB\n")
    rows = list(csv.DictReader(done.out.splitlines()))
    assert [(row["steps"], row["score"]) for row in rows] == [("6", "4"), ("107", "13"), ("38", "9")]
    assert (done.code, done.err) == (0, "3 machines: 3 halt\n")


def test_a_list_as_people_save_it(cli):
    clean = cli("run", "--machines", "-", "--json", "--direct", stdin=f"{BB2}\n{BB4}\n")
    saved = f"\ufeff# two champions\r\n\r\n\t{BB2} \r\n{BB4.lower()}"
    found = cli("run", "--machines", "-", "--json", "--direct", stdin=saved)
    assert [line | {"machine": ""} for line in found.lines] == [
        line | {"machine": ""} for line in clean.lines
    ]


@pytest.mark.parametrize(
    "text",
    [
        "machine,status,decider\n1RB1LB_1LA---,halt,LOOP1_params_107\n1RB0LA_1RA---,nonhalt,NGRAM_CPS_2",
        'id;machine\n7;"1RB1LB_1LA---"\n8;"1RB0LA_1RA---"',
        "7\t1RB1LB_1LA---\t6\t4\n8\t1RB0LA_1RA---\t\t",
        "1RB1LB_1LA--- 6 4\n1RB0LA_1RA--- infinite",
        "1RB1LB_1LA---  # halts, unlike 1RA1RA\n1RB0LA_1RA---  # Jos\udce9's",
        "1RB 1LB  1LA ...\n1RB 0LA  1RA ...",
        "x" * 990 + ",1RB1LB_1LA---\n1RB0LA_1RA---",
        "1RB1LB1LA---\n1RB0LA1RA---",
        "Two machines\n| machine | note |\n|---|---|\n| 1RB1LB_1LA--- | a |\n| 1RB0LA_1RA--- | b |",
        "https://bbchallenge.org/1RB1LB_1LA---&status=halt\nhttps://bbchallenge.org/1RB0LA_1RA---",
    ],
    ids=["header", "quotes", "tabs", "spaces", "comments", "spaced", "long", "older", "markdown", "links"],
)
def test_a_published_list_gives_what_a_bare_one_does(cli, text):
    command = ["run", "--machines", "-", "--csv", "--direct", "--max-steps", 100]
    bare = cli(*command, stdin="1RB1LB_1LA---\n1RB0LA_1RA---")
    found = cli(*command, stdin=text.encode(errors="surrogateescape"))
    assert (found.code, found.out) == (3, bare.out)
    assert found.err.endswith(bare.err)
    assert ("skipped the heading" in found.err) == text.startswith(("machine", "id", "Two"))


def test_only_a_heading_is_skipped(cli):
    mistyped = cli("run", "--machines", "-", "--json", stdin=f"lRB1LB_1LA1RZ\n{BB2}\nmachine,status")
    assert [row["verdict"] for row in mistyped.lines] == ["error", "halt", "error"]
    prose = cli("run", "--machines", "-", "--csv", stdin="These are\nmy notes.\n")
    assert (prose.code, prose.out, "holds no machine" in prose.err) == (2, "", True)


@pytest.mark.parametrize("text", ["", "\n# None yet.\n"])
def test_an_empty_list_is_an_error(cli, text):
    empty = cli("run", "--machines", "-", "--csv", stdin=text)
    assert (empty.code, empty.out, "holds no machine" in empty.err) == (2, "", True)


@pytest.mark.parametrize("text", ["my notes", '{"colour": "red"}', "[1]"])
def test_another_file_with_the_name_of_the_record_is_left_as_it_is(sweep, text):
    Path("out.options").write_text(text)
    refused = sweep("--direct", "--csv", "--resume", "out")
    assert (refused.code, "not the record of a sweep" in refused.err) == (2, True)
    assert (Path("out.options").read_text(), Path("out").exists()) == (text, False)


def test_a_bad_line_is_a_row_and_stays_text(cli):
    done = cli(
        "run", "--machines", "-", "--csv", stdin=b"1RB1XB_1LA1RZ\n=1+1\n\x1b[2J\n" + b"\xff\n" + BB2.encode()
    )
    rows = list(csv.DictReader(done.out.splitlines()))
    assert [row["verdict"] for row in rows] == ["error"] * 4 + ["halt"]
    assert rows[1]["machine"] == "'=1+1"
    assert "\x1b" not in done.out
    assert done.code == 2


@pytest.mark.parametrize("style", ["csv", "json"])
def test_a_sweep_goes_on_from_wherever_its_output_was_cut(sweep, style):
    whole, path = sweep("--direct", f"--{style}"), Path(f"out.{style}")
    for size in (0, 3, whole.out.index("\n") + 1, len(whole.out) // 2, len(whole.out) - 1, len(whole.out)):
        path.write_text(whole.out[:size])
        resumed = sweep("--direct", f"--{style}", "--resume", path)
        assert (path.read_text(), resumed.out, resumed.err, resumed.code) == (whole.out, "", whole.err, 3)


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["--direct", "--input", "1"], "with no --input, not --input `1`"),
        (["--direct", "--max-steps", 301], "with --max-steps `300`, not --max-steps `301`"),
        (["--target", "classic"], "with no --target, not --target `classic`"),
    ],
)
def test_a_sweep_does_not_go_on_with_other_options(sweep, options, says):
    sweep("--direct", "--csv", "--resume", "out.csv")
    Path("out.csv").write_text(half := Path("out.csv").read_text()[:500])
    refused = sweep(*options, "--csv", "--resume", "out.csv")
    assert (refused.code, Path("out.csv").read_text()) == (2, half)
    assert says in refused.err


@pytest.mark.parametrize("style", ["csv", "json"])
def test_results_with_no_record_of_their_options_are_run_again(sweep, style):
    """A record that was left by an earlier file of the same name does not count."""
    path, options = Path(f"out.{style}"), ["--direct", f"--{style}"]
    sweep(*options, "--resume", path)
    whole = sweep(*options, "--input", "1101").out
    path.write_text(half := whole[: len(whole) // 2])
    refused = sweep(*options, "--resume", path)
    assert (refused.code, path.read_text(), "but this sweep gives" in refused.err) == (2, half, True)
    for is_first in (True, False):
        resumed = sweep(*options, "--input", "1101", "--resume", path)
        assert (resumed.code, path.read_text(), "has no record" in resumed.err) == (3, whole, is_first)


def test_the_record_that_a_note_offers_is_the_one_that_the_new_run_leaves(sweep):
    Path("out.csv").write_text(sweep("--direct", "--csv").out)
    offer = sweep("--direct", "--csv", "--resume", "out.csv").err.splitlines()[1]
    assert offer.endswith("out.csv.options: " + Path("out.csv.options").read_text().strip())


def test_a_second_sweep_is_refused_the_file_until_the_first_has_ended(cli, spawn):
    command, path = ["run", "--machines", "-", "--direct", "--csv", "--resume", "out.csv"], Path("out.csv")
    first = spawn(*command, text=True)
    first.stdin.write(BB2 + "\n")
    first.stdin.flush()
    while not (path.exists() and BB2 in path.read_text()):
        assert first.poll() is None
        time.sleep(0.02)
    second = cli(*command, stdin=f"{BB2}\n{BB4}\n")
    assert (second.code, "another sweep is writing out.csv" in second.err) == (2, True)
    first.kill()
    first.wait()
    assert cli(*command, stdin=f"{BB2}\n{BB4}\n").code == 0
    assert [line.partition(",")[0] for line in path.read_text().split()] == ["machine", BB2, BB4]


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda text: "my notes", "not a line of a sweep"),
        (lambda text: text.replace(LINES[5], BB2), "is not next in the list"),
        (lambda text: text.replace(",300,", ",200,"), "has the steps `200`, but this sweep gives `300`"),
        (lambda text: text + text.splitlines(True)[1], "is not next in the list"),
    ],
)
def test_the_output_of_another_sweep_is_left_as_it_is(sweep, change, says):
    Path("out.csv").write_text(text := change(sweep("--direct", "--csv").out))
    refused = sweep("--direct", "--csv", "--resume", "out.csv")
    assert refused.code == 2
    assert says in refused.err
    assert Path("out.csv").read_text() == text


def test_results_come_while_the_list_is_still_being_written(spawn):
    process = spawn("run", "--machines", "-", "--json", "--direct", text=True)
    for line in (BB2, BB4):
        process.stdin.write(line + "\n")
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["machine"] == line
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert "Traceback" not in process.stderr.read()


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["list.txt"], "`tmnn run --machines` takes a list"),
        (["bb5", "--machines", "list.txt"], "not both"),
        (["--machines", "list.txt", "--csv", "--json"], "not both"),
        (["--machines", "list.txt", "--dtype", "float32"], "--dtype"),
        (["--machines", "list.txt", "--resume", "out.csv"], "add --csv or --json"),
        (["--machines", "missing.txt", "--csv"], "missing.txt"),
        (["--machines", "list.txt", "--jobs", "2", "--cluster", "tcp://127.0.0.1:1"], "--jobs"),
        (["bb5", "--csv"], "without --machines"),
        (["--machines", "list.txt", "--snap", "1/4"], "--snap"),
    ],
)
def test_refusals(cli, sweep, arguments, says):
    refused = cli("run", *arguments)
    assert (refused.code, refused.out) == (2, "")
    assert says in refused.err


@pytest.mark.parametrize("direct", [[], ["--direct"]])
def test_a_halt_at_a_gap_is_noted_once(cli, direct):
    done = cli("run", "--machines", "-", *direct, stdin="1RB1LB_1LA---\n" * 2)
    assert (done.err.count("published counts"), done.err.count("the score")) == (1, 1)


def test_a_list_in_utf_16_says_so(cli):
    assert "save the file as UTF-8" in cli("run", "--machines", "-", stdin=BB2.encode("utf-16")).out


def on_a_terminal(spawn, streams, *arguments, until):
    screen, terminal = os.openpty()
    process = spawn(*arguments, env=os.environ | {"TERM": "xterm"}, **dict.fromkeys(streams, terminal))
    os.close(terminal)
    process.communicate(BB2.encode(), timeout=60)
    with os.fdopen(screen, "rb", buffering=0) as lines:
        shown = b""
        while until not in shown:
            shown += lines.read(4096)
    return shown


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress_while_results_go_to_a_file(spawn):
    sweep = ["run", "--machines", "-", "--direct", "--csv", "--resume", "out.csv"]
    shown = on_a_terminal(spawn, ["stdout", "stderr"], *sweep, until=b"1 halt")
    assert b"1 machine done" in shown


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_warning_wipes_the_progress_line_first(spawn, sweep):
    Path("odd.tm").write_text("a 1 -> 1 R a\nlost 1 -> 1 R a\n")
    shown = on_a_terminal(spawn, ["stderr"], "compare", "increment", "odd.tm", until=b"1 machine,")
    assert b"\x1b[2Kodd.tm:2" in shown


def test_workers_end_if_the_command_is_killed(spawn):
    """They hold its stdout too, which therefore closes only once they are gone."""
    process = spawn("run", "--machines", "-", "--direct", "--jobs", 2, text=True)
    process.stdin.write(BB2 + "\n")
    process.stdin.flush()
    assert BB2 in process.stdout.readline()
    process.kill()
    assert process.communicate(timeout=30)[0] == ""
