// The buttons, the scrubber and the speed, and the counts beside them.

const SPEEDS = [1, 2, 4, 8, 16, 64, 256, 1024, 4096];

class Transport {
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
    const scrub = ({ target }) => player.toTick(target.valueAsNumber);
    byId("scrubber").addEventListener("input", move(scrub));
    byId("speed").append(...SPEEDS.map((speed) => new Option(`${counted(speed, "tick")}/s`)));
    byId("speed").addEventListener("change", () => this.changeSpeed(0));
    // Fast enough that a step of the machine takes a few seconds at the most.
    const { perStep } = net.pace;
    this.changeSpeed(SPEEDS.findLastIndex((speed) => speed <= Math.max(2, Math.min(perStep / 2, 256))));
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

  changeSpeed(by) {
    const menu = byId("speed");
    menu.selectedIndex = Math.min(SPEEDS.length - 1, Math.max(0, menu.selectedIndex + by));
    this.player.speed = SPEEDS[menu.selectedIndex];
  }
}
