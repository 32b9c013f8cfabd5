"""`tmnn view` as a command: what it writes, and what it refuses."""

import re
from pathlib import Path

import pytest

import tmnn
from tmnn import limits


def test_it_names_the_page_after_the_machine_and_repeats_itself(cli, spawn, monkeypatch):
    done = cli("view", "increment", "--input", "1011")
    assert (done.code, done.out) == (0, "")
    assert "wrote increment.html" in done.err

    monkeypatch.setenv("PYTHONHASHSEED", "1")
    again, _ = spawn("view", "increment", "--input", "1011", "-o", "-").communicate()
    tmnn.view(tmnn.load_machine("increment"), "python.html", "1011")
    assert again == Path("increment.html").read_bytes() == Path("python.html").read_bytes()


def test_the_page_refers_to_nothing_outside_itself(cli):
    page = cli("view", "increment", "-o", "-").out
    assert set(re.findall(r'\b(?:src|href)="(.*?)"', page)) == {"data:,", "#cantor-set"}
    assert not re.search(r"https?:|url\(|@import", page)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["increment", "--input", "12"], "`2`, at position 2 of the input, is not in the alphabet"),
        (["increment", "--input", "1" * 10_001], "limit of 10,000 symbols"),
        (["increment", "--head", "10001"], "limit of 10,000 symbols"),
        (["increment", "--tape", "2=1"], "there is no tape 2"),
        (["increment", "--target", "ntm"], "has no page"),
    ],
)
def test_a_refusal_leaves_the_old_page(cli, arguments, message):
    Path("increment.html").write_text("old")
    done = cli("view", *arguments)
    assert done.code == 2
    assert message in done.err
    assert Path("increment.html").read_text() == "old"


@pytest.mark.parametrize("name", ["PAGE_NEURONS", "PAGE_WEIGHTS"])
def test_a_net_that_is_too_large_is_refused(cli, monkeypatch, name):
    limit = getattr(limits, name)._replace(most=23)
    monkeypatch.setattr(limits, name, limit)
    assert f"limit of 23 {limit.what}" in cli("view", "increment").err


def test_stdin_needs_a_name_and_the_source_is_spared(cli):
    Path("m.html").write_text("a 1 -> 0 R a\n")
    assert "add -o" in cli("view", "-", stdin="a 1 -> 0 R a\n").err
    assert "the input's own file" in cli("view", "m.html").err
    assert Path("m.html").read_text() == "a 1 -> 0 R a\n"


def test_a_pattern_is_not_taken_for_a_files_name(cli):
    assert "wrote regex.html" in cli("view", "regex:a*/.*").err
