// Where the reader is in the run. Computing is cut into slices, one a frame, so that the tab never freezes.

const SLICE_MS = 6;
// For the scrubber's length, the run is computed to this tick, or twice as far as the reader has come.
const FIRST_HORIZON = 10_000;
const SHORTEST_SCRUBBER = 20;

class Player {
  playing = false;
  /** In ticks a second. */
  speed = 1;
  /** Why the last move stopped short: at the "fault", at the "horizon" on its way to the end, or null. */
  stop = null;
  /** The result of the search that chose this run's guesses, or null if none did. */
  searched = null;
  /** While a search is under way: { search, timelineOf }. Moves wait for it. */
  searching = null;
  #goal = null;
  #pending = 0;
  #lastFrame = null;
  #scheduled = false;
  #furthestShown = 0;

  /** `onChange` is called once a frame, for as long as anything is going on. */
  constructor(onChange) {
    this.onChange = onChange;
  }

  get busy() {
    return this.#goal !== null || this.searching !== null;
  }

  get horizon() {
    return Math.max(FIRST_HORIZON, 2 * this.#furthestShown);
  }

  get exploring() {
    const { ending, tick } = this.timeline.furthest;
    return !ending && tick < this.#reach;
  }

  /** The scrubber's last tick. */
  get length() {
    return Math.min(this.timeline.furthest.tick, this.#reach);
  }

  /** How far the scrubber may reach. On a net that breaks, the ticks around the fault are what matters. */
  get #reach() {
    const fault = this.timeline.faultBy(this.timeline.furthest);
    return fault ? Math.max(2 * Math.max(fault.tick, this.#furthestShown), SHORTEST_SCRUBBER) : this.horizon;
  }

  start(timeline, searched = null) {
    this.#rewind(timeline, searched);
    this.pause();
  }

  /** Shows the loaded input until the search ends, and then plays the timeline of the path that it found. */
  startSearch(search, timelineOf) {
    this.start(timelineOf(""));
    this.searching = { search, timelineOf };
  }

  #rewind(timeline, searched) {
    Object.assign(this, { timeline, searched, searching: null, stop: null });
    this.moment = timeline.furthest;
    this.#furthestShown = 0;
  }

  pause() {
    this.playing = false;
    this.#goal = null;
    this.#schedule();
  }

  toggle() {
    if (this.playing) return this.pause();
    if (this.moment.ending) this.toTick(0);
    this.playing = true;
    this.#pending = 1;
    this.#lastFrame = null;
    this.#schedule();
  }

  /** Straight there, even past a fault. */
  toTick(tick) {
    this.#go({ ...this.#tickGoal(tick), passesFault: true });
  }

  /** To this share of the run's length, as soon as that length is known. */
  toShare(share) {
    this.pause();
    this.#goal = { share };
  }

  /** To the halt, or as far as the run is being computed. */
  toEnd() {
    this.#go({ ...this.#tickGoal(this.horizon), seeksEnd: true });
  }

  byTicks(count) {
    this.#go(this.#tickGoal((this.#goal?.tick ?? this.moment.tick) + count));
  }

  /** To where the next step begins (1), or the last one began (-1). */
  byStep(direction) {
    const { tick, stepsBegun, x, snapshot } = this.moment;
    const midStep = !x.pattern.beginsStep || snapshot.tick !== tick;
    const wanted = (this.#goal?.stepsBegun ?? stepsBegun + (direction < 0 && midStep)) + direction;
    // An edited net may never begin another.
    const overdue = tick + this.timeline.ticksFor(Math.max(1, wanted - stepsBegun));
    this.#go({ stepsBegun: wanted, reached: (moment) => moment.stepsBegun >= wanted || moment.tick >= overdue });
  }

  #tickGoal(tick) {
    return { tick, reached: (moment) => moment.tick >= tick };
  }

  #go(goal) {
    this.playing = false;
    this.stop = null;
    this.#goal = goal;
    if (!this.searching) this.#seekGoal(performance.now() + SLICE_MS);
    this.#schedule();
  }

  /** Computes towards the goal until the deadline, and moves there if it is reached or a fault comes first. */
  #seekGoal(deadline) {
    const { timeline } = this;
    if ("share" in this.#goal) return this.exploring || this.toTick(Math.round(this.#goal.share * this.length));
    const { reached, passesFault, seeksEnd } = this.#goal;
    const stopsAtFault = !passesFault && !timeline.faultBy(this.moment);
    const broken = (moment) => stopsAtFault && timeline.faultBy(moment);
    const found = timeline.seek((moment) => reached(moment) || broken(moment), deadline);
    if (!found) return;
    this.moment = found;
    this.#goal = null;
    this.stop = broken(found) ? "fault" : seeksEnd && !found.ending ? "horizon" : null;
    this.#furthestShown = Math.max(this.#furthestShown, found.tick);
    if (found.ending || this.stop) this.playing = false;
  }

  #schedule() {
    if (!this.#scheduled) requestAnimationFrame((now) => this.#frame(now));
    this.#scheduled = true;
  }

  #frame(now) {
    this.#scheduled = false;
    const deadline = performance.now() + SLICE_MS;
    if (this.searching) this.#search(deadline + SLICE_MS);
    else {
      if (this.playing) this.#play(now);
      if (this.#goal) this.#seekGoal(deadline);
      if (this.exploring) this.timeline.explore(this.#reach, deadline);
    }
    this.onChange();
    if (this.playing || this.busy || this.exploring) this.#schedule();
  }

  #search(deadline) {
    const { search, timelineOf } = this.searching;
    search.advance(deadline);
    if (search.result) this.#rewind(timelineOf(search.result.path ?? ""), search.result);
  }

  /** Sets the goal as many ticks ahead as are due. A slow frame counts as 50 ms, so play never leaps. */
  #play(now) {
    const seconds = Math.min(0.05, (now - (this.#lastFrame ?? now)) / 1000);
    this.#lastFrame = now;
    if (this.#goal) return;
    this.#pending += seconds * this.speed;
    const tick = this.moment.tick + Math.floor(this.#pending);
    this.#pending %= 1;
    if (tick > this.moment.tick) this.#goal = this.#tickGoal(tick);
  }
}

// The buttons, the scrubber and the speed, and the counts beside them.

const SPEEDS = [1, 2, 4, 8, 16, 64, 256, 1024, 4096];

class PlaybackControls {
  constructor(net, player, form) {
    this.player = player;
    const actions = {
      "to-start": () => player.toTick(0),
      "step-back": () => player.byStep(-1),
      "tick-back": () => player.byTicks(-1),
      play: () => player.toggle(),
      "tick-on": () => player.byTicks(1),
      "step-on": () => player.byStep(1),
      "to-end": () => player.toEnd(),
    };
    // Every move is in the run of the input that the form shows.
    const move = (action) => (event) => form.commit() && action(event);
    for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", move(action));
    byId("step-back").disabled = byId("step-on").disabled = !net.readout;
    byId("scrubber").addEventListener("input", ({ target: { valueAsNumber, max } }) => {
      // The scale is still that of the earlier run, so in a new one only the share of it has a meaning.
      const isNewRun = form.isEdited;
      if (form.commit()) isNewRun ? player.toShare(valueAsNumber / max) : player.toTick(valueAsNumber);
    });
    byId("speed").append(...SPEEDS.map((speed) => new Option(`${counted(speed, "tick")}/s`)));
    byId("speed").addEventListener("change", () => this.changeSpeed(0));
    // Fast enough that a step of the machine takes a few seconds at the most.
    const { perStep } = net.pace;
    this.changeSpeed(SPEEDS.findLastIndex((speed) => speed <= Math.max(2, Math.min(perStep / 2, 256))));
  }

  show() {
    const { moment, timeline, playing, busy, length } = this.player;
    const ending = timeline.furthest.ending && timeline.furthest.tick === length;
    const steps = timeline.steps(moment);
    write(byId("tick"), withCommas(moment.tick));
    write(byId("length"), `of ${withCommas(length)}${ending ? "" : "+"}`);
    write(byId("step"), steps === null ? "–" : withCommas(steps));
    write(byId("play"), playing ? "Pause" : "Play");
    const scrubber = byId("scrubber");
    if (scrubber.max !== String(length) && (!busy || playing)) scrubber.max = length;
    if (!busy) scrubber.value = moment.tick;
    document.body.ariaBusy = busy && !playing;
  }

  changeSpeed(by) {
    const menu = byId("speed");
    menu.selectedIndex = Math.min(SPEEDS.length - 1, Math.max(0, menu.selectedIndex + by));
    this.player.speed = SPEEDS[menu.selectedIndex];
  }
}

// The keys. They drive the run wherever the last click was. A control has keys of its own only for a reader
// who came to it by the keyboard, and so has no other way to work it.

const OWN_KEYS = [
  ["button", [" "]],
  ["select", [" ", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "Home", "End", "PageUp", "PageDown"]],
  [".scrolls, #outcome", ["ArrowUp", "ArrowDown"]],
];

function listenToKeys(controls, neurons, tapes) {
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
    "-": () => controls.changeSpeed(-1),
    "+": () => controls.changeSpeed(1),
    "=": () => controls.changeSpeed(1),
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
