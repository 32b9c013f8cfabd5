// The buttons, the scrubber and the speed, the counts beside them, and the keys.

// A control has keys of its own only for a reader who came to it by the keyboard, and has no other way to work it.
const OWN_KEYS = [
  ["button", [" "]],
  ["select", [" ", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "Home", "End", "PageUp", "PageDown"]],
  [".scrolls, #outcome", ["ArrowUp", "ArrowDown"]],
];

/** Connects the controls to the player, and gives the function that shows where the player is. */
function playbackControls(net, player, form) {
  const [scrubber, speeds] = [byId("scrubber"), byId("speed")];
  const moves = {
    "to-start": () => player.toTick(0),
    "step-back": () => player.byStep(-1),
    "tick-back": () => player.byTicks(-1),
    play: () => player.toggle(),
    "tick-on": () => player.byTicks(1),
    "step-on": () => player.byStep(1),
    "to-end": () => player.toEnd(),
  };
  // Every move is in the run of the input that the form shows.
  for (const [id, move] of Object.entries(moves)) onClick(id, () => form.commit() && move());
  byId("step-back").disabled = byId("step-on").disabled = !net.marksSteps;
  scrubber.addEventListener("input", ({ target: { valueAsNumber, max } }) => {
    // The scale is still that of the earlier run, so in a new one only the share of it has a meaning.
    const isNewRun = form.isEdited();
    if (form.commit()) isNewRun ? player.toShare(valueAsNumber / max) : player.toTick(valueAsNumber);
  });

  function changeSpeed(by) {
    speeds.selectedIndex = Math.min(speeds.length - 1, Math.max(0, speeds.selectedIndex + by));
    player.speed = Number(speeds.value);
  }
  speeds.addEventListener("change", () => changeSpeed(0));
  // It starts fast enough that a step of the machine takes a few seconds at the most.
  changeSpeed([...speeds].findLastIndex(({ value }) => value <= Math.max(2, Math.min(net.pace.perStep / 2, 256))));
  listenToKeys({ "-": () => changeSpeed(-1), "+": () => changeSpeed(1), "=": () => changeSpeed(1) });

  return () => {
    const { moment, timeline, playing, busy, length } = player;
    const ending = timeline.furthest.ending && timeline.furthest.tick === length;
    const steps = timeline.steps(moment);
    write(byId("tick"), withCommas(moment.tick));
    write(byId("length"), `of ${withCommas(length)}${ending ? "" : "+"}`);
    write(byId("step"), steps === null ? "–" : withCommas(steps));
    write(byId("play"), playing ? "Pause" : "Play");
    if (scrubber.max !== String(length) && (!busy || playing)) scrubber.max = length;
    if (!busy) scrubber.value = moment.tick;
    document.body.ariaBusy = busy && !playing;
  };
}

/**
 * A key clicks the button that names it in `aria-keyshortcuts`, or does one of the `actions`, which have no button.
 * Keys work wherever the last click was.
 */
function listenToKeys(actions) {
  let clicked = false;
  document.addEventListener("pointerdown", () => (clicked = true));
  document.addEventListener("keydown", (event) => {
    const { key, shiftKey, target } = event;
    if (key === "Tab") clicked = false;
    const chord = (shiftKey && key.startsWith("Arrow") ? "Shift+" : "") + key.replace(" ", "Space");
    const button = document.querySelector(`[aria-keyshortcuts~="${CSS.escape(chord)}"]`);
    // Some layouts need AltGr for a bracket, and Windows reports that as Ctrl and Alt.
    const modified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    // Within `:is`, a browser that does not know `:open` passes over it.
    if (!(button || actions[key]) || modified || target.matches("form input, select:is(:open)")) return;
    if (!clicked && OWN_KEYS.some(([kind, keys]) => target.matches(kind) && keys.includes(key))) return;
    event.preventDefault();
    // Otherwise the key would bring up a focus ring, around a control that it does not work.
    if (clicked) target.blur();
    if (!button) actions[key]();
    else if (!button.disabled) button.dispatchEvent(new MouseEvent("click", { shiftKey }));
  });
}
