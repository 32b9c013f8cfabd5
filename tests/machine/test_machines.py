"""The bundled machines do what their first lines say, through their networks."""

import re
from collections import defaultdict
from functools import cache
from itertools import product

import pytest

import tmnn
from tests.machine.chomsky_tasks import TASKS
from tests.strategies import all_words
from tmnn.machine.bundled import bundled_machines

TARGETS = ["realtime", "classic"]
every_machine = pytest.mark.parametrize("name", bundled_machines())
every_target = pytest.mark.parametrize("target", TARGETS)


load_machine = cache(tmnn.load_machine)


@cache
def network(name, target="realtime"):
    return tmnn.compile(load_machine(name), target=target)


def is_anbncn(word):
    return word == "".join(letter * (len(word) // 3) for letter in "abc")


def is_balanced(word):
    shorter = re.sub(r"\(\)|\[\]|\{\}", "", word)
    return not word if shorter == word else is_balanced(shorter)


def rule30(row):
    padded = f"00{row}00"
    return "".join(str(30 >> int(padded[i : i + 3], 2) & 1) for i in range(len(row) + 2))


SUMS = {f"{a:b}+{b:b}": f"{a + b:b}" for a, b in product([*range(12), 255, 1000], repeat=2)}
OUTPUTS = {
    "increment": {f"{n:b}": f"{n + 1:b}" for n in [*range(130), 2**70 - 1]},
    "flip": {word: word.translate(str.maketrans("01", "10")) for word in all_words("01", 6)},
    "addition": SUMS,
    "addition3": SUMS,
    "multiplication": {f"{'1' * a}x{'1' * b}": "1" * (a * b) for a, b in product(range(7), repeat=2)},
    "reverse": {word: word[::-1] for word in [*all_words("az", 4), "thequickbrownfxjmpsvlazydg" * 3]},
    "decimal-addition": {
        f"{a}+{b}": f"{a + b}" for a, b in product([*range(10), 99, 10**12 - 1, 1234567890], repeat=2)
    },
    "sort": {word: "".join(sorted(word)) for word in [*all_words("abc", 5), "cba" * 8]},
}
PALINDROMES = {word: word == word[::-1] for word in all_words("ab", 7)}
NEARLY_ANBNCN = ["a" * a + "b" * b + "c" * c for a, b, c in product(range(5), repeat=3)]
LANGUAGES = {
    "palindrome": PALINDROMES,
    "palindrome2": PALINDROMES,
    "mirror": PALINDROMES,
    "composite": {"1" * n: any(n % factor == 0 for factor in range(2, n)) for n in range(40)},
    "anbncn": {word: is_anbncn(word) for word in [*all_words("abc", 6), *NEARLY_ANBNCN]},
    "brackets": {
        word: is_balanced(word) for word in [*all_words("()[]{}", 4), "{[()()]}" * 9, "{[(" * 9 + ")]}" * 8]
    },
}
# The published steps and 1s.
BUSY_BEAVERS = {"bb2": (6, 4), "bb3": (21, 5), "bb4": (107, 13), "bb5": (47_176_870, 4098)}
# In test_universal_machines.py, test_advice_examples.py and test_chomsky.py.
TESTED_ELSEWHERE = ["minsky", "rogozhin", "universal", "lookup", "circuit", *(f"chomsky/{t}" for t in TASKS)]


def test_every_machine_has_an_oracle():
    assert set(bundled_machines()) == {*OUTPUTS, *LANGUAGES, *BUSY_BEAVERS, "rule30", *TESTED_ELSEWHERE}


@every_machine
def test_is_named_and_described_and_gives_no_warning(name):
    machine = load_machine(name)
    assert (machine.name, machine.warnings) == (name, ())
    assert re.match(r"# [A-Z].*\.\n", bundled_machines()[name].read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["reverse", "decimal-addition"])
def test_the_language_keeps_a_machine_short(name):
    lines = bundled_machines()[name].read_text(encoding="utf-8").splitlines()
    assert sum(not re.match(r"#|test |$", line) for line in lines) <= 20


# Each kind of machine is proved on `classic` too: a PDA, several tapes, guesses, advice and macros.
@pytest.mark.parametrize(
    ("name", "target"),
    [
        *((name, "realtime") for name in bundled_machines()),
        *(
            (name, "classic")
            for name in ("brackets", "palindrome2", "mirror", "lookup", "chomsky/odds-first")
        ),
    ],
)
def test_passes_check(name, target):
    assert tmnn.check(load_machine(name), target=target, max_length=1, random=1).result == "proved"


def cases(answers, target):
    """All of them on `realtime`. The slower target gets a few words for each of a few answers."""
    if target == "realtime":
        return answers
    words = defaultdict(list)
    for word, answer in answers.items():
        words[answer].append(word)
    spread = list(words.items())[:: 1 + len(words) // 10]
    return {word: answer for answer, alike in spread for word in alike[:: 1 + len(alike) // 10]}


@every_target
@pytest.mark.parametrize("name", OUTPUTS)
def test_computes_its_function(name, target):
    outputs = cases(OUTPUTS[name], target)
    results = tmnn.run_each(network(name, target), outputs)
    for (word, output), result in zip(outputs.items(), results, strict=True):
        assert (result.verdict, result.output) == ("accept", output), word


@every_target
@pytest.mark.parametrize("name", LANGUAGES)
def test_decides_its_language(name, target):
    members = cases(LANGUAGES[name], target)
    results = tmnn.run_each(network(name, target), members)
    for (word, member), result in zip(members.items(), results, strict=True):
        assert result.verdict == ("accept" if member else "reject"), word


def test_two_tapes_find_a_palindrome_in_linear_time():
    assert tmnn.run(network("palindrome2"), "abba" * 25).steps == 3 * 100 + 3


@every_target
@pytest.mark.parametrize("first_row", [*all_words("01", 1), "10", "011", "1011001110001"])
def test_rule30_leaves_a_generation_after_each_sweep(first_row, target):
    net, row, steps = network("rule30", target), first_row or "1", 1
    for _ in range(6 if target == "realtime" else 3):
        row = rule30(row)
        steps += len(row)
        result = tmnn.run(net, first_row, max_steps=steps)
        assert (result.verdict, result.output) == ("limit", row)


def test_rule30_reaches_generation_500():
    row = "1"
    for _ in range(500):
        row = rule30(row)
    assert tmnn.run(network("rule30"), max_steps=501**2).output == row


@pytest.mark.parametrize("name", BUSY_BEAVERS)
def test_busy_beaver_gives_its_published_result(name):
    net = network(name)
    result = tmnn.run(net, max_steps=50_000_000)
    assert len(net.names) <= 30
    assert (result.verdict, result.steps, result.output.count("1")) == ("halt", *BUSY_BEAVERS[name])
