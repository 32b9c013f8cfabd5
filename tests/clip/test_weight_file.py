"""The weight file: its layout, what people may do to it, and what is refused."""

import io
import json
import os
import zipfile
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.strategies import edited, machines
from tmnn import limits
from tmnn.api.targets import read_compiled
from tmnn.clip.weight_file import write_net
from tmnn.model.tapes import UndecodableError

REQUIRED = ["format", "target", "base", "codes", "blank", "tapes", "pad", "halts"]
NUMBERS = ["w_row", "w_col", "w_num", "w_den", "b_num", "b_den", "x0_num", "x0_den"]


def arrays(**changes):
    return lambda file: file.update(changes)


def meta(**changes):
    return lambda file: file["meta"].update(changes)


def first(array, value):
    return lambda file: file[array].put(0, value)


def strip(file):
    file["meta"] = {key: file["meta"][key] for key in REQUIRED}


def test_the_layout(net_file, target):
    path = net_file(target=target)
    tmnn.save_net(tmnn.load_net(path), path)
    with np.load(path, allow_pickle=False) as file:
        assert sorted(file) == sorted([*NUMBERS, "names", "meta"])
        assert {file[name].dtype for name in NUMBERS} == {np.dtype("int64")}
        assert file["w_num"].all()
        assert len(set(file["names"]) - {""}) == len(file["b_num"])
        found = json.loads(file["meta"].item())
    assert found.keys() == {*REQUIRED, "name", "input", "head", "pace", "readout"}  # no rules, no checksum
    assert (found["format"], found["target"]) == (1, target)


def test_files_of_format_1_still_run(cli, samples, target):
    result = cli("run", samples / f"split-{target}.npz", "--json").json
    assert (result["verdict"], result["steps"], result["tapes"]) == ("accept", 10, ["!abba", "aa", "bb"])
    assert (
        cli("trace", samples / f"split-{target}.npz", "--input", "ac", "--json").lines[-1]["state"] == "stray"
    )


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("increment-lines", "1000"),
        ("increment-universal", "1000"),
        ("increment-bounded", "1000"),
        ("lookup-advice", "111"),
    ],
)
def test_files_with_each_feature_of_format_1_still_run(cli, samples, name, output):
    result = cli("run", samples / f"{name}.npz", "--input", "111", "--json").json
    assert (result["verdict"], result["output"]) == ("accept", output)


@pytest.mark.parametrize(("name", "output"), [("split.tm", "!aab\n"), ("reverse.pda", "baa\n")])
def test_old_sources_still_run(cli, samples, target, name, output):
    assert cli("run", samples / name, "--input", "aab", "--target", target, "--strict")[:2] == (0, output)


@settings(max_examples=30)
@given(machines(most_tapes=2), st.sampled_from(["realtime", "classic"]), st.data())
def test_a_net_reads_back_equal(machine, target, data):
    net = data.draw(edited(tmnn.compile(machine, target=target)))
    assert read_compiled(write_net(net), "net") == net


@pytest.mark.parametrize(
    "value", [2**63 - 1, 2**63, -(2**63), Fraction(-1, 3**50), Fraction(7**6000, 2)], ids=range(5)
)
def test_values_too_long_for_int64(value):
    net = tmnn.compile(tmnn.load_machine("increment"))
    net = net.with_bias("load.1", value).with_weight(source="load.2", target="load.1", value=value)
    assert read_compiled(write_net(net), "net") == net


def test_the_same_source_gives_the_same_bytes(spawn, samples, target):
    source = samples / "split.tm"
    files = {
        spawn(
            "compile", name, "--target", target, "-o", "-", env=os.environ | {"PYTHONHASHSEED": seed}
        ).communicate(source.read_bytes())[0]
        for seed, name in [("1", source), ("2", "-")]
    }
    assert files == {write_net(tmnn.compile(tmnn.load_machine(source), target=target))}


def renumber(file):
    order = np.random.default_rng(0).permutation(len(file["names"]))
    moved_to = np.argsort(order)
    file.update({name: file[name][order] for name in ["names", *NUMBERS[4:]]})
    file.update({name: moved_to[file[name]] for name in NUMBERS[:2]})
    for tape in file["meta"]["tapes"]:
        tape.update({side: moved_to[neurons].tolist() for side, neurons in tape.items()})
    for halt in file["meta"]["halts"]:
        halt["neuron"] = int(moved_to[halt["neuron"]])


def split_each_weight(file):
    file.update({name: np.tile(file[name], 2) for name in NUMBERS[:4]})
    file["w_den"] *= 2


def move_a_weight_to_long(file):
    num, den = (hex(int(file[name][0]) * 3**80) for name in ("w_num", "w_den"))
    file["meta"]["long"] = [{"array": "w", "index": 0, "num": num, "den": den}]
    file["w_num"][0] = 0


@pytest.mark.parametrize("engine", ["literal", "fast"])
@pytest.mark.parametrize(
    "edit",
    [
        renumber,
        split_each_weight,
        move_a_weight_to_long,
        pytest.param(lambda file: file.update({n: -3 * file[n] for n in NUMBERS[2:]}), id="unreduced"),
        pytest.param(
            lambda file: file.update({n: file[n].astype(">i4") for n in NUMBERS}), id="other integers"
        ),
        pytest.param(meta(requires=[], notes={"by": "me"}), id="more metadata"),
        pytest.param(arrays(extra=np.ones(3)), id="more arrays"),
    ],
)
def test_the_same_net_written_another_way(net_file, target, engine, edit):
    original, rewritten = tmnn.load_net(net_file(target=target)), tmnn.load_net(net_file(edit, target=target))
    assert tmnn.run(rewritten, "1011", engine=engine) == tmnn.run(original, "1011")
    assert list(tmnn.trace(rewritten, "1011")) == list(tmnn.trace(original, "1011"))


def test_unknown_metadata_survives_saving(net_file):
    net = tmnn.load_net(net_file(meta(notes=["pruned"])))
    assert json.loads(np.load(io.BytesIO(write_net(net)))["meta"].item())["notes"] == ["pruned"]


def test_a_file_with_only_the_required_metadata(cli, net_file, target):
    path = net_file(strip, target=target)
    result = cli("run", path, "--input", "1011", "--json").json
    assert [result[key] for key in ("verdict", "state", "steps", "output")] == [
        "accept",
        "done",
        None,
        "1100",
    ]
    assert cli("trace", path, "--input", "1011", "--neurons", "--json").lines[-1]["tick"] == result["ticks"]
    for options in ([], ["--neurons", "--from", 1], ["--neurons", "--to", 1]):
        code, _, err = cli("trace", path, *options)
        assert (code, "does not say where its steps begin" in err) == (2, True)


def test_without_its_steps_a_net_s_limit_is_in_ticks(cli, net_file, target):
    outcome = cli("run", net_file(strip, "1RA1RA", target), "--max-steps", 10, "--json")
    assert [outcome.code, *map(outcome.json.get, ("verdict", "state", "steps"))] == [3, "limit", None, None]


def assert_refused(cli, path, reason):
    for command in ("run", "trace", "inspect"):
        code, out, err = cli(command, path)
        assert (code, out, err.count("\n")) == (2, "", 1)
        assert str(path) in err
        assert reason in err


FAULTS = [
    (meta(format=2), "format 2 is newer"),
    (meta(format="1"), "`meta.format` is not an integer"),
    (meta(requires=["telepathy"]), "requires `telepathy`"),
    (first("w_row", 999), "`w_row[0]` is 999, out of range"),
    (first("w_col", -1), "`w_col[0]` is -1, out of range"),
    *[(first(f"{name}_den", 0), f"`{name}_den[0]` is a zero denominator") for name in ("w", "b", "x0")],
    (meta(long=[{"array": "b", "index": 1, "num": "1", "den": "0"}]), "`b_den[1]` is a zero denominator"),
    (
        meta(long=[{"array": "b", "index": 999, "num": "1", "den": "1"}]),
        "`meta.long[0].index` is out of range",
    ),
    (meta(long=[{"array": "b", "index": 0, "num": "one", "den": "1"}]), "not a hexadecimal number"),
    (
        meta(halts=[{"neuron": 999, "state": "q", "verdict": "halt"}]),
        "`meta.halts[0].neuron` is out of range",
    ),
    (meta(halts=[{"neuron": 0, "state": "q", "verdict": "yes"}]), "not one of accept, reject, halt"),
    (meta(tapes=[{"left": [-1], "right": [0]}]), "`meta.tapes[0].left[0]` is out of range"),
    (meta(tapes=[{"left": [0], "right": [0]}]), "lists a neuron twice"),
    (meta(tapes=[]), "`meta.readout.held[0].tape`"),
    (meta(base=1), "at least 2"),
    (meta(base=2**40), "over the limit"),
    (meta(pad=10**9), "over the limit"),
    (meta(blank="x"), "the blank `x` has no code"),
    (meta(codes={"_": [1], "0": [1]}), "the same code"),
    (meta(codes={"_": [1], "0": [1, 3]}), "the code of `0`"),
    (meta(codes={"_": [1], "\n": [3]}), "cannot be a symbol"),
    (lambda file: file["meta"].pop("halts"), "`meta` lacks `halts`"),
    (lambda file: file.pop("meta"), "not a tmnn weight file"),
    (lambda file: file.pop("b_num"), "`b_num` is missing"),
    (arrays(meta="{"), "not one string of JSON"),
    (arrays(meta="[" * 100_000), "not one string of JSON"),
    (arrays(b_num=np.zeros(3, int)), "`b_num` has 3 entries"),
    (lambda file: file.update(w_num=file["w_num"] / 2), "`w_num` is not a flat array of integers"),
]


@pytest.mark.parametrize(("edit", "reason"), FAULTS, ids=[reason for _, reason in FAULTS])
def test_bad_contents_get_one_line(cli, net_file, edit, reason):
    assert_refused(cli, net_file(edit), reason)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda path: path.unlink(), "no such file"),
        (lambda path: path.write_bytes(b""), "not an .npz file"),
        (lambda path: path.write_text("p a -> b R q"), "not an .npz file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-30]), "cut short"),
        (lambda path: zipfile.ZipFile(path, "w").close(), "not a tmnn weight file"),
        (lambda path: np.savez(path, weights=np.eye(3)), "not a tmnn weight file"),
    ],
)
def test_bad_files_get_one_line(cli, net_file, damage, reason):
    damage(path := net_file())
    assert_refused(cli, path, reason)


def test_nothing_is_unpickled(cli, net_file, tmp_path):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    assert_refused(cli, net_file(arrays(names=np.array([Marker()]))), "not plain arrays")
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize("limit", ["NET_BYTES", "UNPACKED_BYTES", "NEURONS", "WEIGHTS"])
def test_a_file_past_a_limit(cli, net_file, monkeypatch, limit):
    path = net_file()
    monkeypatch.setattr(limits, limit, getattr(limits, limit)._replace(most=10))
    assert_refused(cli, path, f"over the limit of 10 {getattr(limits, limit).what}")


EXITS = {"accept": 0, "halt": 0, "reject": 1, "limit": 3, "undecodable": 3, "refused": 2}


def assert_runs_or_is_refused(cli, path):
    """Each command ends as the library does on the same file, and says why in one line if it fails."""
    try:
        net = tmnn.load_net(path)
    except tmnn.TmnnError as error:
        assert_refused(cli, path, str(error).removeprefix("error: "))
        return
    assert cli("inspect", path, "--equations").code == 0

    try:
        verdict = tmnn.run(net, "1011", max_steps=12).verdict
    except tmnn.TmnnError:
        verdict = "refused"
    run = [path, "--input", "1011", "--max-steps", 12]
    for command in (["run", *run], ["trace", *run, "--neurons"]):
        code, _, err = cli(*command)
        assert code == EXITS[verdict]
        assert err.count("\n") == 1 if code else err.count("\n") <= 1

    # A trace of steps needs a readout, and ends early at a step that does not decode.
    try:
        list(tmnn.trace(net, "1011", last=12))
    except UndecodableError:
        verdict = "undecodable"
    except tmnn.TmnnError:
        verdict = "refused"
    code, _, err = cli("trace", *run)
    assert (code, err.count("\n")) == (EXITS[verdict], 1)


def places(value):
    """Each list or dict within a JSON value, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


NUMERALS = st.integers(-2, 30) | st.sampled_from([2**31, 2**63 - 1, -(2**63)])
JSON = NUMERALS | st.sampled_from(
    [None, True, 0.5, 10**30, "", "1", "\x1b\n", "\ud800", [], [0], {}, {"0": 1}]
)


@settings(max_examples=100)
@given(data=st.data())
def test_damaged_contents_give_a_net_or_one_line(cli, net_file, data):
    def damage_meta(file):
        found = list(places(file["meta"]))
        parent, key = found[data.draw(st.integers(0, len(found) - 1))]
        if data.draw(st.integers(0, 3)):
            parent[key] = data.draw(JSON)
        else:
            del parent[key]

    def damage_value(file):
        array = file[data.draw(st.sampled_from(NUMBERS))]
        array[data.draw(st.integers(0, len(array) - 1))] = data.draw(NUMERALS)

    def damage_array(file):
        name = data.draw(st.sampled_from([*NUMBERS, "names"]))
        array = file[name]
        others = [array[:0], array[::-1], array[None], array[0], np.zeros_like(array), array.astype("S")]
        file[name] = others[data.draw(st.integers(0, len(others) - 1))]

    damage = data.draw(st.sampled_from([damage_meta, damage_value, damage_array]))
    assert_runs_or_is_refused(cli, net_file(damage))


@settings(max_examples=50)
@given(st.integers(0, 999), st.integers(0, 8), st.binary(max_size=8))
def test_damaged_bytes_give_a_net_or_one_line(cli, samples, tmp_path, thousandths, cut, inserted):
    data = bytearray((samples / "split-realtime.npz").read_bytes())
    at = len(data) * thousandths // 1000
    data[at : at + cut] = inserted
    (tmp_path / "net.npz").write_bytes(data)
    assert_runs_or_is_refused(cli, "net.npz")
