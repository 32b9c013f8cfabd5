"""`check --only` on a compiled net. tests/stock/trained has it on a trained one."""

import pytest

import tmnn

FLIP = "flip 0 -> 1 R flip\nflip 1 -> 0 R flip\nflip 2 -> {} R flip\n"


def checked(**options):
    """A net that is wrong on just the words with a 2."""
    return tmnn.check(
        tmnn.parse_machine(FLIP.format(2)), tmnn.compile(tmnn.parse_machine(FLIP.format(0))), **options
    )


def test_a_difference_on_other_inputs_does_not_count(monkeypatch):
    monkeypatch.setattr("tmnn.clip.proof.search._MOST_STEPS", 5_000)
    assert checked(proof=False).result == "differs"
    assert checked(only="[01]*", proof=False, max_length=3).result == "agreed"
    # The proof is of all inputs, so it cannot hold here.
    assert checked(only="[01]*", max_length=3).result == "undecided"


def test_a_counterexample_matches_even_a_pattern_that_no_short_word_does():
    assert checked(only="(01){10}2").counterexample.input == "01" * 10 + "2"


@pytest.mark.parametrize("only", ["x", "[^012]*", ""])
def test_a_pattern_that_allows_at_most_the_empty_word_is_no_pass(only):
    report = checked(only=only, proof=False)
    assert (report.result, report.reason) == ("undecided", "--only allowed no real input")
