// Finding the first tick at which an edited net breaks. Every moment is checked as it is first computed, so
// the answer does not depend on which of them the reader looks at.

// A step changes a stack within this many symbols of its top. If it changes more, the check is just slower.
const TOP_SYMBOLS = 4;

class FaultFinder {
  /** { tick, reason }, once there is one. */
  first = null;
  /** Each stack at the last landmark, where it decoded. */
  #sound = [];

  constructor(net, decoder) {
    this.net = net;
    this.decoder = decoder;
    this.symbolBits = BigInt(net.base & (net.base - 1) ? 0 : Math.log2(net.base) * decoder.width);
  }

  /** Takes the moments in order. One is `overdue` if the net should have begun a step or halted by then. */
  check({ tick, landmark, ending }, overdue) {
    if (this.first) return;
    const reason =
      (landmark.tick === tick && this.#undecodable(landmark)) ||
      ending?.fault ||
      (overdue && this.#stalled(landmark));
    if (reason) this.first = { tick, reason };
  }

  #stalled({ kind, tick }) {
    if (kind === "load") return "the net has failed to begin its first step";
    return `the net has stopped stepping: since tick ${grouped(tick)} it has neither begun a step nor halted`;
  }

  #undecodable(landmark) {
    return this.decoder.configuration(landmark, (x) => this.#tops(x)).fault;
  }

  /** Decoding a deep stack costs far more than a tick, so what has not changed is not decoded again. */
  #tops(x) {
    const scale = twos(x.denominator);
    const odd = x.denominator >> scale;
    return this.net.stacks.map((neurons, stack) => {
      const value = x.sum(neurons);
      const [earlier, now] = [this.#sound[stack], this.#asBits(value, odd, scale)];
      this.#sound[stack] = now;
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
