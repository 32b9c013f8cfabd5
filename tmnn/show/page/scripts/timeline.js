// One run, which can be visited in any order. It may never halt, so only some of its moments are kept, and
// the others are computed again from the nearest one before.
//
// A moment is one tick: { tick, x, before, stepsBegun, snapshot, output, ending }. The activations `x` were
// computed from those `before`. The `snapshot` is the last tick at which the tapes could be decoded: the load,
// the start of a step, or the halt. `output` is what the output lines have given so far, and `ending` is set
// on the run's last moment.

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
    this.word = stacks[1];
    this.onLines = net.lines ? stacks[1] : [];
    const x = decoder.load(stacks);
    const start = { tick: -1, stepsBegun: 0, snapshot: { kind: "load", tick: 0, x }, output: "" };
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

  /** Whether, by the net's stated pace, it should already have begun another step or halted. */
  isOverdue({ tick, stepsBegun, snapshot }) {
    return Boolean(this.net.readout) && snapshot.kind !== "halt" && tick >= this.ticksFor(stepsBegun);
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
  explore(horizon, deadline) {
    while (!this.furthest.ending && this.furthest.tick < horizon && performance.now() < deadline) {
      this.#next(this.furthest);
    }
  }

  /**
   * The first moment for which `reached` is true, or the run's last. If the deadline comes first it is null,
   * and another call goes on from where this one stopped.
   */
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
    const before = symbol ? this.net.withInputSymbol(last.x, symbol) : last.x;
    const moment = this.#moment(last, before, this.net.tick(before));
    if (moment.tick > this.furthest.tick) this.#keep(moment);
    return moment;
  }

  /** Records a moment computed for the first time. When checkpoints are too many, every other one goes. */
  #keep(moment) {
    this.furthest = moment;
    this.#faults.check(moment, this.isOverdue(moment));
    if (moment.tick % this.#spacing) return;
    if (this.checkpoints.push(moment) > MOST_CHECKPOINTS) {
      this.#spacing *= 2;
      this.checkpoints = this.checkpoints.filter(({ tick }) => tick % this.#spacing === 0);
    }
  }

  /** The moment after the given one, with the activations `x`. */
  #moment({ tick, stepsBegun, snapshot, output }, before, x) {
    const moment = { tick: tick + 1, x, before, stepsBegun, snapshot, output, ending: null };
    if (snapshot.kind === "halt") return this.#readOutputLines(moment);
    const { halt, beginsStep } = x.pattern;
    moment.stepsBegun += beginsStep;
    if (halt || beginsStep) moment.snapshot = { kind: halt ? "halt" : "step", tick: moment.tick, x };
    if (halt && !this.net.lines) moment.ending = { halted: true };
    else if (x.denominator > this.tooLong) moment.ending = { tooLong: true };
    return moment;
  }

  /** After the halt, adds any symbol on the output lines to the moment's output, or ends the run. */
  #readOutputLines(moment) {
    const { x, snapshot } = moment;
    const { valid, data, done } = this.net.lines;
    snapshot.overdue ??= snapshot.tick + SPARE_TICKS + TICKS_PER_BIT * bitLength(snapshot.x.denominator);
    if (x.isOne(done)) moment.ending = { halted: true };
    else if (moment.tick >= snapshot.overdue)
      moment.ending = { fault: "the output lines never signal their end" };
    else if (x.numerator(valid)) {
      const active = data.filter(([neuron]) => x.numerator(neuron));
      if (active.length === 1 && x.isOne(valid) && x.isOne(active[0][0])) moment.output += active[0][1];
      else moment.ending = { fault: "the output lines carry no clear symbol" };
    }
    return moment;
  }
}

// Finding the first tick at which an edited net breaks. Every moment is checked as it is first computed, so
// the answer does not depend on which of them the reader looks at.

// A step changes a stack within this many symbols of its top. If it changes more, the check is just slower.
const TOP_SYMBOLS = 4;

class FaultFinder {
  /** { tick, reason }, once there is one. */
  first = null;
  /** Each stack at the last snapshot, where it decoded. */
  #lastDecoded = [];

  constructor(net, decoder) {
    this.net = net;
    this.decoder = decoder;
    this.symbolBits = BigInt(net.base & (net.base - 1) ? 0 : Math.log2(net.base) * decoder.width);
  }

  /** Takes the moments in order. One is `overdue` if the net should have begun a step or halted by then. */
  check({ tick, snapshot, ending }, overdue) {
    if (this.first) return;
    const reason =
      (snapshot.tick === tick && this.decoder.configuration(snapshot, (x) => this.#tops(x)).fault) ||
      ending?.fault ||
      (overdue && this.#stalled(snapshot));
    if (reason) this.first = { tick, reason };
  }

  #stalled({ kind, tick }) {
    if (kind === "load") return "the net has failed to begin its first step";
    return `the net has stopped stepping: since tick ${withCommas(tick)} it has neither begun a step nor halted`;
  }

  /** Decodes each stack's top. A deep stack costs far more than a tick, so the unchanged rest is skipped. */
  #tops(x) {
    const scale = twos(x.denominator);
    const odd = x.denominator >> scale;
    return this.net.stacks.map((neurons, stack) => {
      const value = x.sum(neurons);
      const [earlier, now] = [this.#lastDecoded[stack], this.#asBits(value, odd, scale)];
      this.#lastDecoded[stack] = now;
      const top = earlier && now && this.#changedTop(earlier, now);
      const symbols = this.decoder.spell(top || expansion(value, this.net.base), stack);
      if (this.net.memory) this.decoder.checkChunks(x, stack);
      return symbols;
    });
  }

  /** The bits of a value over `odd` × 2^`scale`, filled up to whole symbols, or null if it has none. */
  #asBits([numerator, denominator], odd, scale) {
    if (!this.symbolBits || numerator <= 0n || numerator >= denominator) return null;
    const whole = odd === 1n ? numerator : numerator % odd ? 0n : numerator / odd;
    if (!whole) return null;
    const length = ((scale - twos(whole) + this.symbolBits - 1n) / this.symbolBits) * this.symbolBits;
    return { bits: whole << (length - scale), length };
  }

  /** The digits of the top symbols, or null unless all below them were in the earlier stack too. */
  #changedTop(earlier, now) {
    const topBits = BigInt(TOP_SYMBOLS) * this.symbolBits;
    const below = now.length - topBits;
    if (below <= 0n || below > earlier.length) return null;
    if (BigInt.asUintN(Number(below), earlier.bits ^ now.bits)) return null;
    const count = TOP_SYMBOLS * this.decoder.width;
    const digits = leadingDigits([now.bits >> below, 1n << topBits], this.net.base, count);
    // The stack goes on below, so zeros at the end are digits, and not a code that is cut short.
    return digits.concat(Array(count - digits.length).fill(0));
  }
}
