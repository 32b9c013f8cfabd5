// Tapes into activations and out again, by docs/files.md. A stack is an array of symbols, top first.
// Tape t has stack 2t on its left and 2t + 1 on its right.

// A step changes a stack within this many symbols of its top, and its depth by at most one. If it does more,
// `faultAt` is just slower.
const TOP_SYMBOLS = 3;

class Decoder {
  /** The value of each stack when `faultAt` last found nothing wrong with it. */
  #sound = [];

  constructor(net) {
    // The blank comes first, and never lies on a stack of bits.
    const [[blank, blankCode]] = net.codes;
    Object.assign(this, { net, blank, width: blankCode.length, held: new Map(net.held) });
    // For a left stack, which meets each code from its far end, and then for a right one.
    const sides = [net.codes.map(([symbol, code]) => [symbol, code.toReversed()]), net.codes];
    this.codes = sides.map((side) => new Map(side));
    const stacked = sides.map((side) => side.slice(net.bits ? 1 : 0));
    this.symbols = stacked.map((side) => new Map(side.map(([symbol, code]) => [code.join(), symbol])));
  }

  /** The activations at tick 0. With lines, the input comes later. */
  load(stacks) {
    const { net } = this;
    const values = net.initial.map(([neuron, place]) => [neuron, net.numbers[place]]);
    const stored = net.stacks.map((neurons, stack) => {
      const symbols = [...Array(net.pad).fill(this.blank), ...stacks[stack]];
      const parts = net.memory ? this.#inChunks(symbols) : [symbols];
      const [top, waiting, ...rest] = parts.map((part) => this.#value(part, stack));
      if (neurons.length && !net.lines) values.push([neurons[0], top]);
      if (net.memory) values.push([net.memory.modules[stack].pop, waiting]);
      return rest;
    });
    return Object.assign(net.activations(values), { stored });
  }

  /** The `symbols` that these digits spell, or else the `fault`. Blanks complete a code that is cut short. */
  spell(digits, stack) {
    if (!digits) return { fault: "its value is not a finite string of digits" };
    const [symbols, blank] = [[], this.codes[stack % 2].get(this.blank)];
    for (let at = 0; at < digits.length; at += this.width) {
      const code = blank.map((filling, place) => digits[at + place] ?? filling);
      symbols.push(this.symbols[stack % 2].get(code.join()));
      if (!symbols.at(-1)) return { fault: `no symbol has the digits [${code.join(", ")}]` };
    }
    return { symbols };
  }

  /** The `state` and the `stacks` at a snapshot (see timeline.js), or else the `fault` that prevents it. */
  configuration({ kind, x }, spellStack = (x, stack) => this.#spellStack(x, stack)) {
    const { net } = this;
    const stacks = [];
    for (const stack of net.stacks.keys()) {
      const parts = spellStack(x, stack);
      const { fault } = parts.find(({ fault }) => fault) ?? {};
      if (fault) return { fault: `the stack ${net.stackNames[stack] ?? stack + 1} no longer decodes: ${fault}` };
      stacks.push(parts.flatMap(({ symbols }) => symbols));
    }
    const { halt, states } = x.pattern;
    if (kind === "halt") return { state: halt.state, stacks };
    if (kind === "load") return { state: null, stacks: stacks.map((stack) => stack.slice(net.pad)) };
    for (const stack of this.held.keys()) {
      stacks[stack].unshift(this.#heldTop(x, stack));
      if (!stacks[stack][0]) return { fault: `the head's cell on tape ${(stack >> 1) + 1} no longer decodes` };
    }
    if (states.length > 1) return { fault: `the state no longer decodes: ${states.length} states are active` };
    return { state: states[0], stacks };
  }

  /** Only the `fault` of `configuration`. Decoding a deep stack costs far more than a tick, so this avoids it. */
  faultAt(snapshot) {
    return this.configuration(snapshot, (x, stack) => this.#spellChanges(x, stack)).fault;
  }

  /** Without the blanks at the bottom. */
  trimmed(symbols) {
    return symbols.slice(0, symbols.findLastIndex((symbol) => symbol !== this.blank) + 1);
  }

  /**
   * The spellings of a stack's parts: its neurons, and with memory modules each chunk below them. A chunk keeps
   * its `spelling`, since it lies in its module for many steps.
   */
  #spellStack(x, stack, stored = x.stored?.[stack]) {
    const chunks = this.net.memory ? [x.value(this.net.memory.modules[stack].pop), ...stored] : [];
    const parts = [x.value(...this.net.stacks[stack]), ...chunks];
    return parts.map((value) => (value.spelling ??= this.spell(expansion(value, this.net.base), stack)));
  }

  /** Like `#spellStack`, but leaves out the depths that were sound at an earlier snapshot. */
  #spellChanges(x, stack) {
    const { net } = this;
    if (net.memory) {
      const known = x.stored[stack].findIndex(({ spelling }) => spelling?.symbols);
      return this.#spellStack(x, stack, x.stored[stack].slice(0, known < 0 ? Infinity : known));
    }
    const [value, earlier] = [x.value(...net.stacks[stack]), this.#sound[stack]];
    const top = earlier && this.#topOver(value, earlier);
    const spelling = this.spell(top || expansion(value, net.base), stack);
    this.#sound[stack] = spelling.symbols && value;
    return [spelling];
  }

  /**
   * The digits of a value's top symbols, if all below them lay near the top of the `earlier` value. Else null. It
   * works on bits, so it also gives null unless the base and the denominators are powers of 2.
   */
  #topOver(value, earlier) {
    const { base } = this.net;
    const inRange = value[0] > 0n && value[0] < value[1];
    if (!inRange || ![base, value[1], earlier[1]].every(isPowerOfTwo)) return null;
    // Both values become strings of `length` bits, of which a symbol takes `size`.
    const lengths = [value, earlier].map(([, denominator]) => bitLength(denominator) - 1);
    const [length, size] = [Math.max(...lengths), Math.log2(base) * this.width];
    const [now, before] = [value, earlier].map(([numerator], at) => numerator << BigInt(length - lengths[at]));
    const without = (symbols, bits) => BigInt.asUintN(length, bits << BigInt(symbols * size));
    const rest = without(TOP_SYMBOLS, now);
    if (!rest || [0, -1, 1].every((popped) => without(TOP_SYMBOLS + popped, before) !== rest)) return null;
    // One more bit, set to 1, stands for the rest. Otherwise zeros at the end would be a code that is cut short.
    const kept = BigInt(TOP_SYMBOLS * size + 1);
    return leadingDigits([(now >> (BigInt(length) - kept)) | 1n, 1n << kept], base, TOP_SYMBOLS * this.width);
  }

  #value(symbols, stack) {
    const [digits, base] = [symbols.flatMap((symbol) => this.codes[stack % 2].get(symbol)), BigInt(this.net.base)];
    return [digits.reduce((number, digit) => number * base + BigInt(digit), 0n), base ** BigInt(digits.length)];
  }

  /** Filled up with blanks to whole chunks, and to at least two: one on top, and one that waits. */
  #inChunks(symbols) {
    const size = this.net.memory.chunk;
    const chunk = (_, at) => Array.from({ length: size }, (_, place) => symbols[at * size + place] ?? this.blank);
    return Array.from({ length: Math.max(2, Math.ceil(symbols.length / size)) }, chunk);
  }

  /** The symbol under a head, where neurons of its own hold it. Their weighted sum is its digit less the blank's. */
  #heldTop(x, stack) {
    const terms = this.held.get(stack).map(([neuron, weight]) => this.net.numbers[weight][0] * x.numerator(neuron));
    const total = terms.reduce((a, b) => a + b, 0n);
    const digit = this.net.codes[0][1][0] + Number(total / x.denominator);
    return total % x.denominator ? null : this.net.codes.find(([, code]) => code[0] === digit)?.[0];
  }
}
