from tests.machine.foreign.test_jflap import jff, rule, state
from tests.machine.samples import FLIP


def test_it_prints_a_tidy_file_and_notes_what_changed(cli):
    assert cli("convert", "-", "--to", "morphett", stdin=FLIP["yaml"]) == (
        0,
        "; flip\n\n0 0 1 r 0\n0 1 0 r 0\n0 _ * l halt-accept\n",
        "note: the blank ` ` is written `_`\n"
        "note: states are renamed: `flip` is `0`, `accept` is `halt-accept`\n",
    )


def test_the_written_file_checks_against_the_first_ones_net(cli, tmp_path):
    (tmp_path / "flip.txt").write_text(FLIP["tmsim"])
    assert cli("convert", "flip.txt", "--to", "TM", "-o", "flip.tm") == (0, "", "wrote flip.tm\n")
    assert cli("compile", "flip.txt").code == 0
    assert cli("check", "flip.tm", "flip.npz", "--max-length", 3, "--random", 0).code == 0


def test_symbols_widen_a_wildcard_that_is_spelled_out(cli):
    done = cli("convert", "-", "--to", "yaml", "--symbols", "ab", stdin="q * -> * R end")
    assert "    [_, a, b]: {R: end}\n" in done.out
    assert "a wildcard is spelled out" in done.err


def test_a_refusal_points_at_the_rule_and_leaves_the_old_file(cli, tmp_path):
    (tmp_path / "out.yaml").write_text("old")
    done = cli("convert", "-", "--to", "yaml", "-o", "out.yaml", stdin="a 0 -> 0 R b\nb 0 -> 0 S c")
    assert done.code == 2
    assert done.err.startswith("<stdin>:2:1: error: yaml cannot express a rule that stays put")
    assert (tmp_path / "out.yaml").read_text() == "old"


def test_the_source_is_never_overwritten(cli, tmp_path):
    (tmp_path / "m.tm").write_text(FLIP["tm"])
    assert cli("convert", "m.tm", "--to", "tmsim", "-o", "./m.tm").code == 2
    assert (tmp_path / "m.tm").read_text() == FLIP["tm"]


def test_tapes_that_only_a_dead_rule_uses_are_noted(cli):
    text = jff(state(0, "initial final"), rule(0, "a", "b", "R", 0))
    done = cli("convert", "-", "--to", "tm", stdin=text.replace("<automaton>", "<tapes>2</tapes><automaton>"))
    assert "symbols: a b" in done.out
    assert "note: the file has no rule to tell that there are 2 tapes" in done.err
