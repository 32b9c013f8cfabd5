// One run, which can be visited in any order. It may never halt, so only some of its moments are kept, and
// the others are computed again from the nearest one before.
//
// A moment is { tick, x, before, begun, landmark, heard, ending }. `x` was computed from `before`, and
// `begun` counts the steps begun. The landmark is the last tick that showed whole tapes: the load, a step or
// the halt. `heard` is what the output lines have given, and `ending` is set on the run's last moment.

const MOST_CHECKPOINTS = 128;
const MOST_RECENT = 128;
// A tick takes time in proportion to the numbers' length, so the run ends once they have grown by this.
const MOST_BITS_GAINED = 2 ** 17;
// Output lines make three passes over the stacks. Output that takes longer than that is overdue.
const SPARE_TICKS = 32;
const TICKS_PER_BIT = 3;

class Timeline {
  #spacing = 16;
  #recent = [];
  #faults;

  constructor(net, decoder, stacks) {
    this.net = net;
    this.onLines = net.lines ? stacks[1] : [];
    const x = decoder.load(stacks);
    const start = { tick: -1, begun: 0, landmark: { kind: "load", tick: 0, x }, heard: "" };
    const longestWeight = net.columns.reduce((most, { scale }) => (scale > most ? scale : most), 1n);
    this.tooLong = (x.denominator * longestWeight) << BigInt(MOST_BITS_GAINED);
    this.furthest = this.#moment(start, null, x);
    this.checkpoints = [this.furthest];
    this.#faults = new FaultFinder(net, decoder);
    this.#faults.check(this.furthest, false);
  }

  /** Where and why the net first broke, if it has done so by this moment. */
  faultBy({ tick }) {
    const { first } = this.#faults;
    return first && first.tick <= tick ? first : null;
  }

  /** Whether the net's pace promises a later landmark than this moment has. */
  isOverdue({ tick, begun, landmark }) {
    return Boolean(this.net.readout) && landmark.kind !== "halt" && tick >= this.ticksFor(begun);
  }

  /** The steps completed, or null if the net does not mark them, or has stopped doing so. */
  steps({ tick, begun, landmark }) {
    const last = landmark.kind === "halt" ? landmark.tick : tick;
    return begun && last <= this.ticksFor(begun - 1) ? begun - 1 : null;
  }

  /** By this tick the net has halted, or begun the step after so many. */
  ticksFor(steps) {
    return this.onLines.length + this.net.pace.extra + steps * this.net.pace.perStep;
  }

  /** Computes further ahead, until this tick or the deadline. */
  explore(horizon, deadline) {
    while (!this.furthest.ending && this.furthest.tick < horizon && performance.now() < deadline) {
      this.#next(this.furthest);
    }
  }

  /** The first moment that has `reached` a goal, or the last. Null if the deadline comes first: ask again. */
  seek(reached, deadline) {
    const kept = [...this.checkpoints, ...this.#recent, this.furthest];
    const later = (best, moment) => (moment.tick > best.tick && !reached(moment) ? moment : best);
    let moment = kept.reduce(later);
    if (moment !== this.#recent.at(-1) && !this.#recent.includes(moment)) this.#recent = [moment];
    else this.#recent.length = this.#recent.indexOf(moment) + 1;
    while (!reached(moment) && !moment.ending) {
      this.#recent.push((moment = this.#next(moment)));
      if (this.#recent.length > MOST_RECENT) this.#recent.shift();
      if (!reached(moment) && performance.now() > deadline) return null;
    }
    return moment;
  }

  #next(last) {
    const symbol = this.onLines[last.tick];
    const before = symbol ? this.net.driven(last.x, symbol) : last.x;
    const moment = this.#moment(last, before, this.net.tick(before));
    if (moment.tick > this.furthest.tick) this.#keep(moment);
    return moment;
  }

  #keep(moment) {
    this.furthest = moment;
    this.#faults.check(moment, this.isOverdue(moment));
    if (moment.tick % this.#spacing) return;
    if (this.checkpoints.push(moment) > MOST_CHECKPOINTS) {
      this.#spacing *= 2;
      this.checkpoints = this.checkpoints.filter(({ tick }) => tick % this.#spacing === 0);
    }
  }

  #moment({ tick, begun, landmark, heard }, before, x) {
    const moment = { tick: tick + 1, x, before, begun, landmark, heard, ending: null };
    if (landmark.kind === "halt") return this.#listen(moment);
    const { halt, beginsStep } = x.pattern;
    moment.begun += beginsStep;
    if (halt || beginsStep) moment.landmark = { kind: halt ? "halt" : "step", tick: moment.tick, x };
    if (halt && !this.net.lines) moment.ending = { halted: true };
    else if (x.denominator > this.tooLong) moment.ending = { tooLong: true };
    return moment;
  }

  #listen(moment) {
    const { x, landmark } = moment;
    const { valid, data, done } = this.net.lines;
    landmark.overdue ??= landmark.tick + SPARE_TICKS + TICKS_PER_BIT * bitLength(landmark.x.denominator);
    if (x.isOne(done)) moment.ending = { halted: true };
    else if (moment.tick >= landmark.overdue)
      moment.ending = { fault: "the output lines never signal their end" };
    else if (x.numerator(valid)) {
      const active = data.filter(([neuron]) => x.numerator(neuron));
      if (active.length === 1 && x.isOne(valid) && x.isOne(active[0][0])) moment.heard += active[0][1];
      else moment.ending = { fault: "the output lines carry no clear symbol" };
    }
    return moment;
  }
}
