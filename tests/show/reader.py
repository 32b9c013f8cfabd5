"""The page as a reader meets it: keys, a pointer and a finger go in, and what is on the screen comes out."""

import json
from fractions import Fraction
from pathlib import Path

import pytest

from tests.show.browsers import PROGRAMS

in_each_browser = pytest.mark.parametrize("browser", PROGRAMS)

PROJECTOR, PHONE, PHONE_SIDEWAYS = (1280, 720), (390, 844), (844, 390)

# This runs before the page's own script. The page's policy blocks every request, and reports it here.
LISTEN = """() => {
  window.complaints = [];
  addEventListener("error", (event) => complaints.push(`${event.message} ${event.error?.stack}`));
  addEventListener("unhandledrejection", (event) => complaints.push(String(event.reason)));
  addEventListener("securitypolicyviolation", (event) => complaints.push(event.blockedURI));
  for (const level of ["log", "warn", "error"]) console[level] = (text) => complaints.push(String(text));
}"""

_CAUGHT_UP = """
  do await new Promise(requestAnimationFrame); while (player.busy);
  await new Promise(requestAnimationFrame);
"""

_SEEN = """
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((found) => found.textContent);
  const ids = ["tick", "step", "state", "verdict", "details", "objection", "tapes-fault", "play",
               "equation-name", "equation-value"];
  return {
    ...Object.fromEntries(ids.map((id) => [id, byId(id).textContent])),
    tapes: all(".strip").map(({ children }) =>
      [...children].map((cell, at) => at === REACH ? `[${cell.textContent}]` : cell.textContent).join("")),
    fractions: all(".fraction").map((one) => one.innerText.trim().replace("\\n", "/")),
    rule: texts("#listing [aria-current] td").join(" "),
    terms: texts("#terms tr:not(.idle) td"),
    lit: all(".neuron[style]").map((found) => found.ariaLabel).sort(),
  };
"""

_EVERY_TICK = """
  return Array.from({ length: arguments[0] }, (_, tick) => {
    const { x } = player.timeline.seek((moment) => moment.tick >= tick, Infinity);
    return Object.fromEntries(x.active().map(([neuron, value]) => [net.names[neuron], value.join("/")]));
  });
"""

# WebDriver's name for an element, and its codes for the keys that are not characters.
_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
_KEYS = {
    "Tab": "\ue004",
    "Enter": "\ue006",
    "Shift": "\ue008",
    "Escape": "\ue00c",
    "Space": " ",
    "PageDown": "\ue00f",
    "End": "\ue010",
    "Home": "\ue011",
    "ArrowLeft": "\ue012",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}


class Reader:
    """Whatever acts on the page returns what is then seen."""

    def __init__(self, driver, cli):
        self.driver, self.cli, self.tab = driver, cli, driver.current_window_handle
        self.is_open = False

    def open(self, *arguments, screen=PROJECTOR):
        done = self.cli("view", *arguments, "-o", "page.html")
        assert done.code == 0, done.err
        self.assert_no_complaints()
        self.resize(screen)
        self.driver.get(Path("page.html").resolve().as_uri())
        self.is_open = True
        return self.seen()

    def resize(self, screen):
        if self.driver.execute_script("return [innerWidth, innerHeight]") != list(screen):
            size = dict(zip(["width", "height"], screen, strict=True))
            self.driver.browsing_context.set_viewport(context=self.tab, viewport=size)

    def ask(self, script, *arguments):
        """Runs the body of a function in the page, once that has caught up.

        Firefox hides a page's constants from `execute_script`, so this goes by WebDriver BiDi.
        """
        call = f"(async function () {{ {_CAUGHT_UP} {script} }})(...{json.dumps(arguments)})"
        answer = self.driver.script.evaluate(
            f"{call}.then((value) => JSON.stringify(value ?? null))",
            {"context": self.tab},
            await_promise=True,
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    def seen(self):
        return self.ask(_SEEN)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def press(self, *chords):
        actions = []
        for chord in chords:
            keys = [_KEYS.get(name, name) for name in ([chord] if chord == "+" else chord.split("+"))]
            actions += [{"type": "keyDown", "value": key} for key in keys]
            actions += [{"type": "keyUp", "value": key} for key in reversed(keys)]
        return self._perform({"type": "key", "id": "keys", "actions": actions})

    def fill(self, selector, text):
        """Sets a field as pasting does, since chromedriver cannot type characters beyond U+FFFF."""
        return self.ask(
            """const [field, text] = [document.querySelector(arguments[0]), arguments[1]];
            while (field.id === "scrubber" && player.exploring && +field.max < +text) {
              await new Promise(requestAnimationFrame);
            }
            field.focus();
            field.value = text;
            field.dispatchEvent(new Event("input", { bubbles: true }));"""
            + _CAUGHT_UP
            + _SEEN,
            selector,
            text,
        )

    def load(self, word):
        self.fill("#word", word)
        return self.press("Enter")

    def hover(self, selector):
        return self._point("mouse", self._move(selector))

    def click(self, selector, by="mouse"):
        return self.drag(selector, 0, by)

    def close_menu(self, selector):
        """An open menu is a window of its own, out of WebDriver's reach. Losing the focus closes it."""
        self.ask("const menu = document.querySelector(arguments[0]); menu.blur(); menu.focus();", selector)
        return self.seen()

    def drag(self, selector, pixels, by="mouse"):
        along = [self._move(selector, pixels * part // 4) for part in range(1, 5) if pixels]
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        return self._point(by, self._move(selector), down, *along, up)

    def wheel(self, selector, right=0, down=0):
        turn = {**self._move(selector), "type": "scroll", "deltaX": right, "deltaY": down}
        return self._perform({"type": "wheel", "id": "wheel", "actions": [turn]})

    def wait_until(self, condition):
        return self.ask(f"while (!({condition})) await new Promise(requestAnimationFrame); {_SEEN}")

    def assert_ends_as(self, *arguments):
        seen, run = self.press("End"), self.cli("run", *arguments, "--json").json
        counts = "" if run["steps"] is None else f"{run['steps']:,} steps, "
        output = f", output {run['output']}" if run["output"] else ""
        assert seen["verdict"] == run["verdict"]
        assert seen["details"] == f"{counts}{run['ticks']:,} ticks{output}"
        return seen

    def assert_ticks_as(self, *arguments):
        lines = self.cli("trace", *arguments, "--neurons", "--json").lines
        assert len(lines) > 5
        in_page = self.ask(_EVERY_TICK, len(lines))
        assert list(map(_exact, in_page)) == [_exact(line["active"]) for line in lines]
        return lines

    def assert_no_complaints(self):
        assert not self.is_open or self.ask("return complaints") == []

    def _move(self, selector, right=0):
        origin = {_ELEMENT: self.find(selector).id}
        return {"type": "pointerMove", "origin": origin, "x": right, "y": 0, "duration": 0}

    def _point(self, by, *actions):
        return self._perform(
            {"type": "pointer", "id": by, "parameters": {"pointerType": by}, "actions": actions}
        )

    def _perform(self, source):
        self.driver.execute("actions", {"actions": [source]})
        return self.seen()


def _exact(active):
    return {name: Fraction(value) for name, value in active.items()}
