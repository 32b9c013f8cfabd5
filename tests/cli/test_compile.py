"""`compile`, and the two commands that only describe: `inspect` and `examples`."""

import errno
import os
from pathlib import Path

import pytest

import tmnn


def test_the_file_is_named_after_the_machine_in_the_current_folder(cli, samples, target):
    fields = cli("compile", samples / "split.tm", "--target", target, "--json").json
    net = tmnn.load_net("split.npz")
    sizes = {"target": target, "neurons": len(net.names), "weights": sum(map(len, net.rows))}
    assert fields == sizes | {"path": "split.npz"}
    assert cli("inspect", "split.npz", "--json").json.items() >= sizes.items()


def test_symbols_widen_the_alphabet_for_wildcards(cli):
    for name, symbols in [("plain", ""), ("same", "x_x"), ("wider", "éx")]:
        cli("compile", "-", "-o", name, "--symbols", symbols, stdin="p * -> x R q")
    assert Path("plain").read_bytes() == Path("same").read_bytes()
    assert cli("run", "plain", "--input", "éé").code == 2
    assert cli("run", "wider", "--input", "éé").out == "xé\n"


def test_the_emitted_pda_works_wherever_a_machine_does(cli, target):
    cli("compile", "increment", "--emit", "pda", "-o", "level.pda")
    assert Path("level.pda").read_text() == cli("compile", "increment", "--emit", "pda").out
    for name in ("level.pda", "increment"):
        assert cli("compile", name, "--target", target).code == 0
    assert Path("level.npz").read_bytes() == Path("increment.npz").read_bytes()
    assert cli("run", "level.pda", "--direct", "--input", "1011").out == "1100\n"


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["-"], "add -o"),
        (["1RB1LB_1LA1RZ"], "add -o"),
        (["m.tm", "-o", ""], "needs the name of a file"),
        (["m.tm", "-o", "./m.tm"], "the input's own file"),
        (["m.tm", "-o", "link"], "the input's own file"),
        (["m.tm", "-o", "loop/net.npz"], "cannot write"),
        (["m.tm", "-o", "nowhere/net.npz"], "cannot write"),
        (["m.tm", "-o", "."], "cannot write"),
        (["m.tm", "-o", "-", "--json"], "--json does not apply"),
        (["m.tm", "--symbols", "\n"], "cannot be a symbol"),
        (["net.npz"], "a machine is needed"),
    ],
)
def test_bad_usage(cli, net_file, arguments, reason):
    net_file()
    Path("m.tm").write_text(source := "p a -> b R p")
    Path("link").symlink_to("m.tm")
    Path("loop").symlink_to("loop")
    code, out, err = cli("compile", *arguments, stdin=source)
    assert (code, out, Path("m.tm").read_text()) == (2, "", source)
    assert reason in err


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("p a ->", "<stdin>:1:"),
        ("p a -> b R p\nq a -> b R q", "<stdin>:2:"),
        ("p a -> b R p", "disk is full"),
    ],
)
def test_a_failed_compile_leaves_the_old_output_whole(cli, tmp_path, monkeypatch, source, reason):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "the disk is full")

    monkeypatch.setattr(os, "fsync", full_disk)
    Path("net.npz").write_bytes(b"old")
    code, _, err = cli("compile", "-", "--strict", "-o", "net.npz", stdin=source)
    assert (code, reason in err) == (2, True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"net.npz": b"old"}


def test_inspect_gives_sizes_pace_encoding_and_equations(cli, net_file):
    net = tmnn.load_net(net_file()).with_bias("load.1", "-1/3")
    tmnn.save_net(net.with_weight(source="load.2", target="load.1", value=-2), "net.npz")
    out = cli("inspect", "net.npz", "--equations").out
    for fact in (f"neurons   {len(net.names)} ", "1 tick a step", "base 8", "load.1 ← σ(-2·load.2 - 1/3)\n"):
        assert fact in out
    assert out.count("←") == len(net.names)
    equations = cli("inspect", "net.npz", "--equations", "--json").json["equations"]
    assert equations["load.1"] == {"bias": "-1/3", "weights": {"load.2": "-2"}}


def test_examples_lists_the_bundled_machines_and_prints_one(cli):
    folder = Path(__file__).parents[2] / "machines"
    listed = [line.split()[0] for line in cli("examples").out.splitlines()]
    files = [path for kind in ("*.tm", "*.pda", "chomsky/*.tm") for path in folder.glob(kind)]
    assert sorted(listed) == sorted(path.relative_to(folder).with_suffix("").as_posix() for path in files)
    assert cli("examples", "increment").out == (folder / "increment.tm").read_text()
    code, _, err = cli("examples", "incremnt")
    assert (code, "did you mean `increment`?" in err) == (2, True)
