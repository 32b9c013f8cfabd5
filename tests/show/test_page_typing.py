"""A word that is typed in the page gets the answer that `tmnn run` gives, on every kind of page."""

import re
from pathlib import Path

import pytest

import tmnn
from tests.show.reader import in_each_browser
from tmnn.diagnostics import counted

# Types each word, goes to the end of its run, and gives what the page then says.
TYPE_EACH = """
  const answers = [];
  for (const word of arguments[0]) {
    byId("word").value = word;
    byId("word").dispatchEvent(new Event("input", { bubbles: true }));
    byId("input").requestSubmit();
    byId("to-end").click();
    do await new Promise(requestAnimationFrame); while (player.busy);
    answers.push(["verdict", "details", "objection"].map((id) => byId(id).textContent));
  }
  return answers;
"""


def jflap(kind, final, *transitions):
    """A transition is its two states and its symbol, and for a pushdown automaton what it pops and pushes."""
    states = "".join(
        f'<state id="{n}" name="q{n}">{"<initial/>" * (n == 0)}{"<final/>" * (n == final)}</state>'
        for n in range(final + 1)
    )
    tags = ["from", "to", "read", "pop", "push"]
    parts = (zip(tags, transition.split(","), strict=False) for transition in transitions)
    body = "".join(f"<transition>{''.join(f'<{t}>{x}</{t}>' for t, x in p)}</transition>" for p in parts)
    return f"<structure><type>{kind}</type><automaton>{states}{body}</automaton></structure>"


SEARCHED = "nondeterministic: yes\naccept: yes\n"
FILES = {
    "even.jff": jflap("fa", 1, "0,1,a", "1,0,a", "0,0,b", "1,1,b"),
    "ends.jff": jflap("fa", 2, "0,0,a", "0,0,b", "0,1,a", "1,2,b"),
    "mirror.jff": jflap(
        "pda", 2, "0,0,a,,a", "0,0,b,,b", "0,1,a,,", "0,1,b,,", "0,1,,,", "1,1,a,a,", "1,1,b,b,", "1,2,,Z,"
    ),
    "strings.jff": jflap("pda", 2, "0,0,ab,,XY", "0,0,aa,,X", "0,1,b,XY,", "1,2,,Z,"),
    "words.jff": jflap("fa", 1, "0,0,ab", "0,1,aa", "0,1,a", "1,0,"),
    "sums.cfg": "Sum -> a + Sum | a",
    "left.cfg": "Sum -> Sum + Term | Term\nTerm -> n | ( Sum )",
    "nested.cfg": "S -> S S | ( S ) | ε",
    "pushing.jff": jflap("pda", 2, "0,0,,,K", "0,1,x,KK,", "1,1,x,K,", "1,2,,Z,Z"),
    "long.pda": "stacks: in, out\naccept: end\nq a,* -> pop, push x push y push z q\nq _,* -> keep, pop end",
    "head.tm": "tape: 1011\nhead: 3\naccept: done\ncarry 1 -> 0 L carry\ncarry 0|_ -> 1 L done",
    "circle.tm": f"{SEARCHED}p a|b -> * S p\np a|b -> * S q\nq a -> * S p\nq b -> * S yes",
    # Its tape grows for ever, but slowly, so that running it is cheap.
    "endless.tm": f"{SEARCHED}p a|b -> * L p\np _ -> a R q\nq a -> * R q\nq _ -> a L p\np b -> * S yes",
}


@pytest.fixture(autouse=True)
def files(cli):
    for name, text in FILES.items():
        Path(name).write_text(text, encoding="utf-8")


def assert_answers_as_run(page, cli, words, *given):
    for word, (verdict, details, objection) in zip(words, page.ask(TYPE_EACH, words), strict=True):
        run = cli("run", *given, "--input", word, "--json").json
        assert (verdict, objection) == (run["verdict"], ""), word
        if run["ticks"] is not None:
            assert details.startswith(f"{counted(run['steps'], 'step')}, {run['ticks']:,} ticks"), word
            assert details.partition(", output ")[2] == run["output"], word


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("even.jff", ["a", "aba", ""]),
        ("ends.jff", ["ab", "aba", "bab", ""]),
        ("mirror.jff --target classic", ["aba", "ab"]),
        ("mirror.jff --target bounded", ["ab" * 5 + "a", "ab" * 5]),
        ("strings.jff", ["abb", "aab", ""]),
        ("words.jff --target universal", ["aba", "ab"]),
        ("sums.cfg", ["a+a", "a+"]),
        ("left.cfg", ["n+(n+n)+((n))+n", "n+", "", "(n+n))"]),
        ("left.cfg --target bounded", ["n+n", "n+"]),
        ("nested.cfg", ["(()())()", "(()", "", ")("]),
        ("pushing.jff", ["xxx", ""]),
        ("composite", ["1" * 9, "1" * 7]),
        ("circle.tm", ["a", "b", ""]),
        ("head.tm", ["10", "1011", ""]),
        ("head.tm --head 1", ["10", ""]),
        ("brackets", ["([])", "([)]"]),
        ("lookup", ["11", "111"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_typed_words(page, cli, given, words):
    page.open(*given.split())
    assert_answers_as_run(page, cli, words, *given.split())


# The rows that are marked, and the states and labels that are lit in the diagram.
LIT = """return ["#listing [aria-current]", "#diagram text.lit:not(.label)", "#diagram .label.lit"].map(
  (selector) => [...document.querySelectorAll(selector)].map((found) => found.textContent));"""


@pytest.mark.parametrize(
    "given",
    [
        "mirror.jff --input aba",
        "strings.jff --input abb --target classic",
        "ends.jff --input aab",
        "words.jff --input abaa",
        "sums.cfg --input a+a",
        "long.pda --input aa",
        "circle.tm --input b",
    ],
)
def test_each_step_shows_the_authors_state_and_transition_as_trace_does(page, cli, given):
    def letters(text):
        return sorted(re.sub(r"[-> →:;]", "", text))

    page.open(*given.split(), screen=(1280, 1400))
    for step in cli("trace", *given.split(), "--json").lines:
        seen, (rows, states, labels) = page.press("PageDown"), page.ask(LIT)
        name = step["state"] or step["derivation"]
        assert (seen["step"], seen["tick"], seen["state"]) == (str(step["step"]), str(step["tick"]), name)
        assert set(states) == set(re.findall(r"\w+", step["state"] or ""))
        assert (bool(rows), bool(labels)) == (bool(step["rule"]), bool(step["rule"] and step["state"]))
        if step["rule"] and not given.startswith("circle"):
            assert letters("".join(rows)) == letters(step["rule"]["text"])
    assert not re.search("guess|~", page.find("#control-panel").text + page.find("#tapes").text)


def test_the_diagram_lights_the_label_of_the_rule_that_fires(page):
    page.open("increment", "--input", "1")
    lit = [page.press("PageDown") and page.ask(LIT)[1:] for _ in range(5)]
    assert page.ask("return byId('diagram').offsetWidth === byId('diagram').clientWidth"), (
        "it needs no scroll bar"
    )
    assert lit == [
        [["right"], ["0|1 → R"]],
        [["right"], ["□ → L"]],
        [["carry"], ["1 → 0, L"]],
        [["carry"], ["0|□ → 1, L"]],
        [["done"], []],
    ]


@in_each_browser
def test_a_weight_file_is_searched_anew_for_each_word(page, cli):
    cli("compile", "mirror.jff", "-o", "mirror.npz")
    page.open("mirror.npz", "--input", "abba")
    page.assert_ticks_as("mirror.npz", "--input", "abba")
    assert_answers_as_run(page, cli, ["aba", "ab", "", "baab", "abab"], "mirror.npz")


def test_an_edited_net_gives_its_own_answer(page, cli):
    net = tmnn.compile(tmnn.load_machine("mirror.jff"))
    (halt,) = (halt.neuron for halt in net.halts if halt.verdict == "accept")
    for source in net.rows[halt]:
        net = net.with_weight(source=net.names[source], target=net.names[halt], value=0)
    tmnn.save_net(net, "edited.npz")
    page.open("edited.npz")
    assert_answers_as_run(page, cli, ["aba", "ba"], "edited.npz")
    assert page.ask(TYPE_EACH, ["aba"])[0][0] == "undecodable"


def test_a_search_that_gives_up_is_undecided(page):
    page.open("endless.tm", "--input", "b")
    page.ask("Search.mostMilliseconds = 30")
    assert page.load("a")["verdict"] == page.press("End")["verdict"] == "undecided"


def test_the_word_that_the_page_opens_on_needs_no_guesses_either(page):
    page.open("mirror.jff", "--input", "ab")
    assert page.press("End")["details"].startswith("no path accepts")
    assert page.open("circle.tm", "--input", "a")["verdict"] == "reject", "no path halts, so none is played"


def test_given_guesses_are_one_path_of_the_given_word_only(page, cli):
    for guesses, verdict, says in [("2", "reject", "on these guesses"), ("1", "guesses", "none is left")]:
        page.open("composite", "--input", "1" * 9, "--guesses", guesses)
        seen = page.press("End")
        assert (seen["verdict"], says in seen["details"]) == (verdict, True)
    assert_answers_as_run(page, cli, ["1" * 9], "composite")


def test_a_jflap_automaton_takes_no_blank(page, cli):
    page.open("even.jff")
    ((verdict, _, objection),) = page.ask(TYPE_EACH, ["a□"])
    assert (verdict, "cannot be in a word" in objection) == ("", True)
    assert cli("run", "even.jff", "--input", "a□").code == 2


def test_a_refusal_lists_only_the_symbols_that_the_automaton_reads(page):
    page.open("mirror.jff")
    assert page.load("c")["objection"].endswith("alphabet: \u202da b\u202c")


def test_a_head_that_the_reader_sets_stays(page):
    page.open("head.tm")
    page.fill("#head", "1")
    assert page.load("10")["tapes"][0].strip("_") == "1[0]"
