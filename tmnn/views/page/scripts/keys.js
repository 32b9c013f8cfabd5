// The keys. They drive the run wherever the last click was. A control has keys of its own only for a reader
// who came to it by the keyboard, and so has no other way to work it.

const OWN_KEYS = [
  ["button", [" "]],
  ["select", [" ", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "Home", "End", "PageUp", "PageDown"]],
  [".scrolls, #outcome", ["ArrowUp", "ArrowDown"]],
];

function listenToKeys(transport, neurons, tapes) {
  const press = (id) => byId(id).click();
  const actions = {
    " ": () => press("play"),
    ArrowLeft: (shift) => press(shift ? "step-back" : "tick-back"),
    ArrowRight: (shift) => press(shift ? "step-on" : "tick-on"),
    // A presenter's remote sends these two.
    PageUp: () => press("step-back"),
    PageDown: () => press("step-on"),
    Home: () => press("to-start"),
    End: () => press("to-end"),
    ArrowUp: (shift) => neurons.move(-1, shift),
    ArrowDown: (shift) => neurons.move(1, shift),
    "-": () => transport.changeSpeed(-1),
    "+": () => transport.changeSpeed(1),
    "=": () => transport.changeSpeed(1),
    "[": () => tapes.panning.byPage(-1),
    "]": () => tapes.panning.byPage(1),
    Escape: () => tapes.panning.to(0),
  };
  let clicked = false;
  document.addEventListener("pointerdown", () => (clicked = true));
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (key === "Tab") clicked = false;
    // Some layouts need AltGr for a bracket, and Windows reports that as Ctrl and Alt.
    const modified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    // Within `:is`, a browser that does not know `:open` passes over it.
    if (!actions[key] || modified || target.matches("form input, select:is(:open)")) return;
    if (!clicked && OWN_KEYS.some(([kind, keys]) => target.matches(kind) && keys.includes(key))) return;
    event.preventDefault();
    // Otherwise the key would bring up a focus ring, around a control that it does not work.
    if (clicked) target.blur();
    actions[key](event.shiftKey);
  });
}
