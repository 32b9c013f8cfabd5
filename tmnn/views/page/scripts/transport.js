// The buttons, the scrubber and the keys, and the counts beside them.

const SPEEDS = [1, 2, 4, 8, 16, 64, 256, 1024, 4096];

class Transport {
  constructor(net, player, neurons) {
    this.player = player;
    this.neurons = neurons;
    this.marksSteps = Boolean(net.readout);
    const actions = {
      "to-start": () => player.toTick(0),
      "step-back": () => player.byStep(-1),
      "tick-back": () => player.byTicks(-1),
      play: () => player.toggle(),
      "tick-on": () => player.byTicks(1),
      "step-on": () => player.byStep(1),
      "to-end": () => player.toEnd(),
    };
    for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
    byId("step-back").disabled = byId("step-on").disabled = !this.marksSteps;
    byId("scrubber").addEventListener("input", (event) => player.toTick(event.target.valueAsNumber));
    byId("speed").append(...SPEEDS.map((speed) => new Option(`${counted(speed, "tick")}/s`)));
    byId("speed").addEventListener("change", () => this.#changeSpeed(0));
    // Fast enough that a step of the machine takes a few seconds at the most.
    const { perStep } = net.pace;
    this.#changeSpeed(SPEEDS.findLastIndex((speed) => speed <= Math.max(2, Math.min(perStep / 2, 256))));
    document.addEventListener("keydown", (event) => this.#onKey(event));
  }

  show() {
    const { moment, timeline, playing, busy } = this.player;
    const { tick: length, ending } = timeline.furthest;
    const steps = timeline.steps(moment);
    write(byId("tick"), grouped(moment.tick));
    write(byId("length"), `of ${grouped(length)}${ending ? "" : "+"}`);
    write(byId("step"), steps === null ? "–" : grouped(steps));
    write(byId("play"), playing ? "Pause" : "Play");
    const scrubber = byId("scrubber");
    if (scrubber.max !== String(length)) scrubber.max = length;
    if (!busy) scrubber.value = moment.tick;
    document.body.ariaBusy = busy && !playing;
  }

  #changeSpeed(by) {
    const menu = byId("speed");
    menu.selectedIndex = Math.min(SPEEDS.length - 1, Math.max(0, menu.selectedIndex + by));
    this.player.speed = SPEEDS[menu.selectedIndex];
  }

  #onKey(event) {
    const { key, shiftKey, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || target.matches("form input, select")) return;
    if (key === " " && target.matches("button")) return;
    const press = (id) => () => byId(id).click();
    const action = {
      " ": press("play"),
      ArrowLeft: press(shiftKey ? "step-back" : "tick-back"),
      ArrowRight: press(shiftKey ? "step-on" : "tick-on"),
      // What a presenter's remote sends.
      PageUp: press("step-back"),
      PageDown: press("step-on"),
      Home: press("to-start"),
      End: press("to-end"),
      ArrowUp: () => this.neurons.move(-1, shiftKey),
      ArrowDown: () => this.neurons.move(1, shiftKey),
      "-": () => this.#changeSpeed(-1),
      "+": () => this.#changeSpeed(1),
      "=": () => this.#changeSpeed(1),
    }[key];
    // A list that has the focus keeps the keys that scroll it.
    if (!action || (target.matches(".scrolls") && ["ArrowUp", "ArrowDown"].includes(key))) return;
    event.preventDefault();
    action();
  }
}
