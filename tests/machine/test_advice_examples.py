"""`lookup` and `circuit` decide, through their networks, the language that their advice spells."""

import json
import random
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tmnn
from tests.machine.test_circuits import circuits, evaluate, words
from tmnn.machine.circuits import FAMILIES, write_digits

LANGUAGES = {
    "parity": lambda word: word.count("1") % 2 == 1,
    "majority": lambda word: 2 * word.count("1") > len(word),
}
SHORT_WORDS = [word for length in range(5) for word in words(length)]
each_family = pytest.mark.parametrize("family", LANGUAGES)


def verdict(member):
    return "accept" if member else "reject"


def is_prime(number):
    return number > 1 and all(number % divisor for divisor in range(2, number))


def digits(family, max_length=None):
    return map(write_digits, map(FAMILIES[family], count() if max_length is None else range(max_length + 1)))


def network(name, **options):
    return tmnn.compile(tmnn.load_machine(name), **options)


def verdicts(net, inputs):
    return [result.verdict for result in tmnn.run_each(net, inputs)]


@pytest.fixture(scope="module")
def circuit():
    return network("circuit")


def test_lookup_s_own_digits_are_the_primes_below_64(target):
    found = verdicts(network("lookup", target=target), ["1" * n for n in range(65)])
    assert found == [*(verdict(is_prime(n)) for n in range(64)), "advice"]


@pytest.mark.parametrize("n", [0, 1, 2, 997, 1001])
def test_lookup_reads_an_endless_table_as_far_as_its_answer(n):
    result = tmnn.run(network("lookup"), "1" * n, advice=(str(int(is_prime(k))) for k in count()))
    assert (result.verdict, result.advice_digits) == (verdict(is_prime(n)), n + 1)


def test_circuit_s_own_digits_accept_up_to_3_equal_bits(circuit):
    expected = [verdict(len(set(word)) < 2) if len(word) <= 3 else "advice" for word in SHORT_WORDS]
    assert verdicts(circuit, SHORT_WORDS) == expected


@each_family
def test_a_family_in_the_weight_decides_every_short_word(family, target):
    net = network("circuit", target=target, advice="".join(digits(family, 4)))
    assert verdicts(net, SHORT_WORDS) == [verdict(LANGUAGES[family](word)) for word in SHORT_WORDS]


@each_family
@pytest.mark.parametrize(("length", "ones"), [(11, 5), (11, 6), (16, 8), (16, 9)])
def test_an_endless_family_decides_longer_words_in_time_linear_in_the_digits(circuit, family, length, ones):
    word = "".join(random.Random(ones).sample("1" * ones + "0" * (length - ones), length))
    result = tmnn.run(circuit, word, advice=digits(family))
    assert result.verdict == verdict(LANGUAGES[family](word))
    assert result.advice_digits == len("".join(digits(family, length)).replace(" ", ""))
    assert result.steps <= 2 * result.advice_digits + 1


@settings(max_examples=25)
@given(data=st.data(), word=st.text("01", max_size=5))
def test_evaluates_any_circuit(circuit, data, word):
    skipped = [data.draw(st.none() | circuits(length)) for length in range(len(word))]
    wanted = data.draw(circuits(len(word)))
    result = tmnn.run(circuit, word, advice=map(write_digits, [*skipped, wanted]))
    assert result.verdict == verdict(evaluate(wanted, word))


@pytest.mark.parametrize(
    "advice",
    ["26", "26 6 2116", "26 16", *(f"26 {gate}1 6" for gate in ("20", "21", "30", "31", "40", "50"))],
)
@pytest.mark.parametrize("word", "01")
def test_a_missing_or_broken_circuit_gives_no_answer(circuit, advice, word):
    assert tmnn.run(circuit, word, advice=[advice]).verdict == "advice"


def test_an_endless_family_flows_through_a_pipe(spawn):
    source = spawn("circuits", "majority")
    run = spawn("run", "circuit", "--advice", "-", "--input", "1011010", "--json", stdin=source.stdout)
    source.stdout.close()
    assert json.loads(run.communicate(timeout=60)[0])["verdict"] == "accept"
    assert (run.returncode, source.wait(timeout=60), source.stderr.read()) == (0, 141, b"")


@pytest.mark.parametrize(
    ("machine", "advice", "word"),
    [
        ("lookup", "0110100110010110", "1111111"),
        ("circuit", "".join(digits("majority", 6)).replace(" ", ""), "0110"),
    ],
    ids=["lookup", "circuit"],
)
def test_cutting_the_weight_to_the_digits_that_mattered_changes_nothing(
    cli, tmp_path, target, machine, advice, word
):
    def run(kept):
        (tmp_path / "advice.txt").write_text(kept)
        assert cli("compile", machine, "--target", target, "--advice", "advice.txt").code == 0
        return cli("run", f"{machine}.npz", "--input", word, "--json")

    def answer(outcome):
        return outcome.code, [outcome.json[key] for key in ("verdict", "output", "ticks", "advice_digits")]

    whole = run(advice)
    needed = whole.json["advice_digits"]
    assert (whole.code, whole.json["verdict"]) == {"lookup": (0, "accept"), "circuit": (1, "reject")}[machine]
    assert needed < len(advice)
    assert answer(run(advice[:needed])) == answer(whole)
    too_few = run(advice[: needed - 1])
    assert (too_few.code, too_few.json["verdict"]) == (3, "advice")


def test_one_weight_is_all_that_tells_parity_from_majority(cli, tmp_path, target):
    files = []
    for family, member in LANGUAGES.items():
        (tmp_path / "advice.txt").write_text(cli("circuits", family, "--max-length", 4).out)
        cli("compile", "circuit", "--target", target, "--advice", "advice.txt")
        results = cli("run", "circuit.npz", "--inputs", "-", "--json", stdin="\n".join(words(4))).lines
        assert [result["verdict"] for result in results] == [verdict(member(word)) for word in words(4)]
        with np.load(tmp_path / "circuit.npz") as file:
            arrays = {name: file[name].tolist() for name in file}
        meta = json.loads(arrays.pop("meta"))
        weights = list(zip(arrays.pop("w_num"), arrays.pop("w_den"), strict=True))
        for long in meta.pop("long", []):
            assert long["array"] == "w"
            weights[long["index"]] = (long["num"], long["den"])
        files.append((weights, arrays, meta))
    (ours, *rest), (theirs, *their_rest) = files
    assert rest == their_rest
    (changed,) = (index for index, weight in enumerate(ours) if weight != theirs[index])
    assert arrays["names"][arrays["w_col"][changed]] == "advice"
