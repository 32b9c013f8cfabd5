// One run, which can be visited in any order. It may never halt, so only some of its moments are kept, and
// the others are computed again from the nearest one before.
//
// A moment is one tick: { tick, x, before, stepsBegun, snapshot, output, ending }. The activations `x` were
// computed from those `before`. The `snapshot` is the last tick at which the tapes could be decoded. Its `kind`
// is "load", "step" or "halt". `output` is what the output lines have given so far, and `ending` is set on the
// run's last moment.

const MOST_CHECKPOINTS = 128;
// A tick takes time in proportion to the numbers' length, so the run ends once they have grown by this.
const MOST_BITS_GAINED = 2n ** 17n;
// Output lines make three passes over the stacks. Output that takes longer than that is overdue.
const SPARE_TICKS = 32;
const TICKS_PER_BIT = 3;

class Timeline {
  /** Moments whose ticks are the multiples of `#spacing`, up to the `furthest` that has been computed. */
  checkpoints = [];
  #spacing = 16;
  /** Where the last `seek` got to. */
  #latest;
  /** Where an edited net first broke, as { tick, reason }. Every moment is checked, even if it is never shown. */
  #fault = null;

  constructor(net, decoder, stacks) {
    Object.assign(this, { net, decoder, word: stacks[1], onLines: net.lines ? stacks[1] : [] });
    const x = decoder.load(stacks);
    const start = { tick: -1, stepsBegun: 0, snapshot: { kind: "load", tick: 0, x }, output: "" };
    this.tooLong = (x.denominator * net.scales.reduce(lcm, 1n)) << MOST_BITS_GAINED;
    this.#latest = this.#moment(start, null, x);
    this.#keep(this.#latest);
  }

  /** Where and why the net first broke, if it has done so by this moment. */
  faultBy({ tick }) {
    return this.#fault?.tick <= tick ? this.#fault : null;
  }

  /** Whether, by the net's stated pace, it should already have begun another step or halted. */
  isOverdue({ tick, stepsBegun, snapshot }) {
    return this.net.marksSteps && snapshot.kind !== "halt" && tick >= this.ticksFor(stepsBegun);
  }

  /** The steps completed, or null if the net does not mark them, or has stopped doing so. */
  steps({ tick, stepsBegun, snapshot }) {
    const last = snapshot.kind === "halt" ? snapshot.tick : tick;
    return stepsBegun && last <= this.ticksFor(stepsBegun - 1) ? stepsBegun - 1 : null;
  }

  /** By this tick the net has halted, or has finished so many steps and begun the next. */
  ticksFor(steps) {
    const { perSymbol, extra, perStep } = this.net.pace;
    return this.word.length * perSymbol + extra + steps * perStep;
  }

  /** Computes further ahead, until this tick or the deadline. */
  explore(tick, deadline) {
    while (!this.furthest.ending && this.furthest.tick < tick && performance.now() < deadline) {
      this.#next(this.furthest);
    }
  }

  /**
   * The first moment for which `reached` is true, or the run's last. If the deadline comes first it is null,
   * and another call goes on from where this one stopped.
   */
  seek(reached, deadline) {
    const later = (best, moment) => (moment.tick > best.tick && !reached(moment) ? moment : best);
    let moment = [...this.checkpoints, this.#latest, this.furthest].reduce(later);
    while (!reached(moment) && !moment.ending) {
      this.#latest = moment = this.#next(moment);
      if (!reached(moment) && performance.now() > deadline) return null;
    }
    return moment;
  }

  #next(last) {
    const symbol = this.onLines[last.tick];
    const before = symbol ? this.net.withInputSymbol(last.x, symbol) : last.x;
    const moment = this.#moment(last, before, this.net.tick(before));
    if (moment.tick > this.furthest.tick) this.#keep(moment);
    return moment;
  }

  /** Records a moment computed for the first time. When checkpoints are too many, every other one goes. */
  #keep(moment) {
    this.furthest = moment;
    const reason = !this.#fault && this.#faultOf(moment);
    if (reason) this.#fault = { tick: moment.tick, reason };
    if (moment.tick % this.#spacing === 0 && this.checkpoints.push(moment) > MOST_CHECKPOINTS) {
      this.#spacing *= 2;
      this.checkpoints = this.checkpoints.filter(({ tick }) => tick % this.#spacing === 0);
    }
  }

  /** What is wrong with the net at this very moment, if anything. */
  #faultOf(moment) {
    const { kind, tick } = moment.snapshot;
    if (tick === moment.tick) return this.decoder.faultAt(moment.snapshot);
    if (!this.isOverdue(moment)) return moment.ending?.fault;
    if (kind === "load") return "the net has failed to begin its first step";
    return `the net has stopped stepping: since tick ${withCommas(tick)} it has neither begun a step nor halted`;
  }

  /** The moment after the given one, with the activations `x`. */
  #moment({ tick, stepsBegun, snapshot, output }, before, x) {
    const moment = { tick: tick + 1, x, before, stepsBegun, snapshot, output, ending: null };
    if (snapshot.kind === "halt") return Object.assign(moment, this.#readOutputLines(moment));
    const { halt, beginsStep } = x.pattern;
    moment.stepsBegun += beginsStep;
    if (halt || beginsStep) moment.snapshot = { kind: halt ? "halt" : "step", tick: moment.tick, x };
    if (halt && !this.net.lines) moment.ending = { halted: true };
    else if (x.denominator > this.tooLong) moment.ending = { tooLong: true };
    return moment;
  }

  /** After the halt, what the output lines change in a moment: its `output`, its `ending`, or nothing. */
  #readOutputLines({ tick, x, snapshot, output }) {
    const { valid, data, done } = this.net.lines;
    snapshot.overdue ??= snapshot.tick + SPARE_TICKS + TICKS_PER_BIT * bitLength(snapshot.x.denominator);
    if (x.isOne(done)) return { ending: { halted: true } };
    if (tick >= snapshot.overdue) return { ending: { fault: "the output lines never signal their end" } };
    if (!x.numerator(valid)) return {};
    const active = data.filter(([neuron]) => x.numerator(neuron));
    if (active.length === 1 && x.isOne(valid) && x.isOne(active[0][0])) return { output: output + active[0][1] };
    return { ending: { fault: "the output lines carry no clear symbol" } };
  }
}
