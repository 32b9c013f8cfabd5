"""The page in Chromium, against the commands. Every test also fails on an error or a request."""

import shutil
from fractions import Fraction
from pathlib import Path

import pytest

import tmnn

sync_api = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]

# What the reader sees, once the page has caught up.
SEEN = """async () => {
  do await new Promise(requestAnimationFrame); while (player.busy);
  const texts = (selector) => [...document.querySelectorAll(selector)].map((found) => found.textContent);
  const ids = ["tick", "step", "state", "verdict", "details", "objection", "tapes-fault", "play",
               "equation-name", "equation-value"];
  return {
    ...Object.fromEntries(ids.map((id) => [id, byId(id).textContent])),
    tapes: [...document.querySelectorAll(".strip")].map(({ children }) =>
      [...children].map((cell, at) => at === REACH ? `[${cell.textContent}]` : cell.textContent).join("")),
    fractions: [...document.querySelectorAll(".fraction")].map((one) => one.innerText.replace("\\n", "/")),
    rule: texts("#listing [aria-current] td").join(" "),
    terms: texts("#terms tr:not(.idle) td"),
    lit: [...document.querySelectorAll(".neuron[style]")].map((found) => found.ariaLabel).sort(),
  };
}"""

EVERY_TICK = """(ticks) => Array.from({ length: ticks }, (_, tick) => {
  const { x } = player.timeline.seek((moment) => moment.tick >= tick, Infinity);
  return Object.fromEntries(x.active().map((neuron) => [net.names[neuron], x.value(neuron).join("/")]));
})"""


class Page:
    def __init__(self, tab, cli):
        self.tab, self.cli = tab, cli

    def open(self, *arguments):
        done = self.cli("view", *arguments, "-o", "page.html")
        assert done.code == 0, done.err
        self.tab.goto(Path("page.html").resolve().as_uri())

    def press(self, *keys):
        for key in keys:
            self.tab.keyboard.press(key)
        return self.tab.evaluate(SEEN)

    def type(self, word):
        self.tab.fill("#word", word)
        return self.press("Enter")

    def assert_ends_as(self, *arguments):
        seen, run = self.press("End"), self.cli("run", *arguments, "--json").json
        counts = "" if run["steps"] is None else f"{run['steps']:,} steps, "
        output = f", output {run['output']}" if run["output"] else ""
        assert seen["verdict"] == run["verdict"]
        assert seen["details"] == f"{counts}{run['ticks']:,} ticks{output}"

    def assert_ticks_as(self, *arguments):
        lines = self.cli("trace", *arguments, "--neurons", "--json").lines
        assert len(lines) > 5
        in_page = self.tab.evaluate(EVERY_TICK, len(lines))
        assert list(map(exact, in_page)) == [exact(line["active"]) for line in lines]
        return lines


def exact(active):
    return {name: Fraction(value) for name, value in active.items()}


@pytest.fixture(scope="module")
def tab():
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield browser.new_page(
            viewport={"width": 1280, "height": 720}, reduced_motion="reduce", has_touch=True
        )
        browser.close()


@pytest.fixture
def page(tab, cli):
    heard = []
    listeners = {
        "console": lambda message: heard.append(message.text),
        "pageerror": lambda error: heard.append(error.stack),
        "request": lambda request: request.url.endswith("/page.html") or heard.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield Page(tab, cli)
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert heard == []


@pytest.mark.parametrize("target", ["realtime", "classic", "universal"])
def test_it_steps_as_trace_does_and_runs_a_typed_input(page, cli, target):
    given = ["increment", "--target", target, "--input", "1"]
    page.open(*given)
    ticks = page.assert_ticks_as(*given)
    steps = cli("trace", *given, "--json").lines
    for key, step in [*(("PageDown", step) for step in steps), ("Shift+ArrowLeft", steps[-2])]:
        seen, (left, right) = page.press(key), step["stacks"][0].values()
        assert (seen["step"], seen["tick"]) == (str(step["step"]), str(step["tick"]))
        assert seen["state"] == (step["state"] or f"pc {step['pc']}")
        assert seen["tapes"][0].strip("_") == f"{left[::-1]}[{right[:1] or '_'}]{right[1:]}".strip("_")
        assert seen["lit"] == sorted(ticks[step["tick"]]["active"])
    assert page.press("ArrowLeft")["lit"] == sorted(ticks[steps[-2]["tick"] - 1]["active"])

    assert page.type("1011")["tick"] == "0"
    page.assert_ends_as("increment", "--target", target, "--input", "1011")


@pytest.mark.parametrize(
    ("given", "rule"),
    [
        (
            ["addition3", "--input", "101+11", "--tape", "3=_0", "--head", "1"],
            "move 0,_,_ → _,0,_ R,R,S move",
        ),
        (["brackets", "--input", "([]}"], "scan (|[|{,* → pop, push input.top scan"),
        (["lookup", "--input", "111"], "count 1,0|1 → *,* R,R count"),
    ],
    ids=["three tapes", "stack machine", "advice"],
)
def test_other_kinds_of_machine_run_and_fit_the_screen(page, given, rule):
    page.open(*given)
    page.assert_ticks_as(*given)
    assert page.press("PageDown")["rule"] == rule
    page.assert_ends_as(*given)
    assert page.tab.evaluate(
        "[...document.querySelectorAll('html, main')].every(e => e.scrollHeight <= e.clientHeight)"
    )


def test_advice_that_runs_out_gives_no_answer(page):
    page.open("lookup", "--input", "1" * 70)
    assert page.press("End")["verdict"] == "advice"


def test_a_net_with_lines_is_driven_and_heard(page, cli):
    cli("compile", "increment", "--io", "lines")
    page.open("increment.npz")
    assert page.type("011")["details"] == "on the input lines: 0"
    page.assert_ticks_as("increment.npz", "--input", "011")
    page.assert_ends_as("increment.npz", "--input", "011")


def test_an_edited_net_runs_on_after_it_stops_decoding(page, cli):
    net = tmnn.compile(tmnn.parse_machine("go 1 -> 1 R go\ngo _ -> 1 R done"))
    tmnn.save_net(net.with_weight(source="left.push", target="left.push", value="1/5"), "leaky.npz")
    page.open("leaky.npz", "--input", "111")
    page.assert_ticks_as("leaky.npz", "--input", "111")
    seen, run = page.press("End"), cli("run", "leaky.npz", "--input", "111", "--json").json
    assert seen["verdict"] == run["verdict"] == "undecodable"
    assert seen["tapes-fault"].lower() == run["error"].replace("`", "") + "."
    assert set(seen["tapes"][0]) == set("[?]")


def test_a_net_without_a_readout_and_with_a_wild_start(page, net_file):
    def edit(file):
        del file["meta"]["readout"]
        file["x0_num"][list(file["names"]).index("right.final")] = -3

    given = [net_file(edit), "--input", "10"]
    page.open(*given)
    page.assert_ticks_as(*given)
    page.assert_ends_as(*given)
    assert page.tab.is_disabled("#step-on")


def test_an_endless_run_is_scrubbed_both_ways_in_bounded_memory(page):
    page.open("bb5")
    assert page.press("End")["tick"] == "10,000"
    for tick in (3_001, 777):
        page.tab.fill("#scrubber", str(tick))
        ((_, active),) = tmnn.trace_neurons(tmnn.load_machine("bb5"), first=tick - 2, last=tick - 2)
        seen = page.press()
        assert (seen["tick"], seen["lit"]) == (f"{tick:,}", sorted(active))
    assert page.tab.evaluate("player.timeline.checkpoints.length") <= 128


def test_numbers_that_grow_without_end_stop_the_run(page):
    net = tmnn.compile(tmnn.parse_machine("go * -> 1 R go"))
    tmnn.save_net(net.with_weight(source="left.push", target="left.push", value=f"1/{2**8000}"), "deep.npz")
    page.open("deep.npz")
    assert page.press("End")["verdict"] == "limit"


def test_it_plays_to_the_end(page):
    page.open("increment", "--input", "1")
    page.press("+", "+", "+", "+", "Space")
    page.tab.wait_for_selector("#verdict.accept")
    assert page.press()["play"] == "Play"


def test_a_neuron_gives_its_equation_by_pointer_touch_and_key(page):
    page.open("increment", "--input", "10")
    page.tab.hover("[aria-label='left.push.right.cell']")
    seen = page.press("ArrowRight", "ArrowRight", "ArrowRight", "ArrowRight")
    assert seen["fractions"] == ["29/64", "0"]
    assert (seen["equation-name"], seen["equation-value"]) == ("left.push.right.cell", "σ(29/64) = 29/64")
    weights, _, values = ([text.replace("−", "-") for text in seen["terms"][at::3]] for at in range(3))
    products = [Fraction(w) * Fraction(v.lstrip("× ") or 1) for w, v in zip(weights, values, strict=True)]
    assert sum(products) == Fraction(29, 64)

    page.tab.tap("[aria-label='load.1']")
    assert page.press("ArrowDown")["equation-name"] == "load.2"
    assert page.press("Shift+ArrowDown")["equation-name"] == "rule.right[_].from-right.top"


def test_users_text_stays_text(page):
    name, state = "</script><!-- $data &amp; [/x] <img src=x>", "</script><b>שלום $& [/x]"
    Path("odd.tm").write_text(
        f'name: "{name}"\n"{state}" <|$|&|é|א|𝔸 -> * R "{state}"\n"{state}" _ -> 😀 S "<!--"\n',
        encoding="utf-8",
    )
    page.open("odd.tm", "--input", "<$")
    assert (page.tab.title(), page.tab.text_content("h1")) == (f"{name} · tmnn", name)
    seen = page.press("PageDown")
    assert seen["state"] == state
    assert seen["rule"].endswith(f"* R {state}")

    refused = page.type("𝔸א>")
    assert "(U+003E), at position 3, is not in the alphabet" in refused["objection"]
    assert refused["tapes"] == seen["tapes"]
    seen = page.type("𝔸אe\N{COMBINING ACUTE ACCENT}&")
    assert (seen["objection"], seen["tapes"][0].strip("_")) == ("", "[𝔸]אé&")
    page.assert_ends_as("odd.tm", "--input", "𝔸אé&")
