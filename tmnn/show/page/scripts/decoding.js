// Tapes into activations and out again, by docs/files.md. A stack is an array of symbols, top first.
// Tape t has stack 2t on its left and 2t + 1 on its right.

/** Activations that stand for no configuration. Only an edited network has them. */
class Undecodable extends Error {}

class Decoder {
  constructor(net) {
    this.net = net;
    this.alphabet = net.codes.map(([symbol]) => symbol);
    [[this.blank, { length: this.width }]] = net.codes;
    // For a left stack, which meets each code from its far end, and then for a right one.
    this.codes = [net.codes.map(([symbol, code]) => [symbol, [...code].reverse()]), net.codes].map(
      (codes) => new Map(codes),
    );
    this.symbols = this.codes.map((codes) => new Map([...codes].map(([s, code]) => [this.#key(code, 0), s])));
    this.held = new Map(net.readout?.held);
  }

  code(symbol, stack) {
    return this.codes[stack % 2].get(symbol);
  }

  /** The activations at tick 0. With lines, the input comes later. */
  load(stacks) {
    const { net } = this;
    const values = new Map(net.initial.map((place, neuron) => [neuron, net.numbers[place]]));
    const stored = [];
    net.stacks.forEach((neurons, stack) => {
      const symbols = [...Array(net.pad).fill(this.blank), ...stacks[stack]];
      const parts = net.memory ? this.#inChunks(symbols) : [symbols];
      const [top, waiting, ...rest] = parts.map((part) => this.#value(part, stack));
      if (neurons.length && !net.lines) values.set(neurons[0], top);
      if (net.memory) values.set(net.memory.modules[stack].pop, waiting);
      stored.push(rest.reduceRight(onTopOf, null));
    });
    return Object.assign(net.activations(values), { stored });
  }

  /**
   * Throws unless all that lies below a stack's neurons decodes, and gives the symbols of the waiting chunk.
   * Chunks that have passed are marked, so this takes no longer as a module grows.
   */
  checkChunks(x, stack) {
    const spelled = (value) => this.spell(expansion(value, this.net.base), stack);
    const waiting = spelled(x.value(this.net.memory.modules[stack].pop));
    const fresh = [];
    for (const chunk of chunksOf(x.stored[stack])) {
      if (chunk.symbols) break;
      fresh.push([chunk, spelled(chunk.value)]);
    }
    for (const [chunk, symbols] of fresh) chunk.symbols = symbols;
    return waiting;
  }

  /** What each stack's neurons hold: its value, and its digits unless they never end. */
  numbers(x) {
    return (x.numbers ??= this.net.stacks.map((neurons) => {
      const value = x.sum(neurons);
      return { value, digits: expansion(value, this.net.base) };
    }));
  }

  /** The symbols that these digits spell. Blanks complete a code that is cut short. */
  spell(digits, stack) {
    if (!digits) throw this.#fault(stack, "its value is not a finite string of digits");
    const cut = digits.length % this.width;
    const whole = cut ? digits.concat(this.code(this.blank, stack).slice(cut)) : digits;
    const symbols = [];
    for (let at = 0; at < whole.length; at += this.width) {
      const symbol = this.symbols[stack % 2].get(this.#key(whole, at));
      if (!symbol || (this.net.bits && symbol === this.blank)) {
        throw this.#fault(stack, `no symbol has the digits [${whole.slice(at, at + this.width).join(", ")}]`);
      }
      symbols.push(symbol);
    }
    return symbols;
  }

  /** Like `spell`, but null for digits that spell nothing. */
  trySpell(digits, stack) {
    try {
      return this.spell(digits, stack);
    } catch (error) {
      if (error instanceof Undecodable) return null;
      throw error;
    }
  }

  /**
   * The state and the stacks at a snapshot (see timeline.js), or else the `fault` that prevents it. A caller
   * that wants only the fault may have a quicker `readStacks`.
   */
  configuration({ kind, x }, readStacks = (x) => this.#stacks(x)) {
    try {
      const stacks = readStacks(x);
      if (kind === "halt") return { state: x.pattern.halt.state, stacks };
      if (kind === "load") return { state: null, stacks: stacks.map((stack) => stack.slice(this.net.pad)) };
      for (const stack of this.held.keys()) stacks[stack].unshift(this.#heldTop(x, stack));
      return { state: this.#state(x), stacks };
    } catch (error) {
      if (error instanceof Undecodable) return { fault: error.message };
      throw error;
    }
  }

  /** A universal net's program as digits, and the address being scanned. */
  program(x) {
    const { whole, rest, base } = this.net.readout.counter;
    const [digits, left] = [[whole], rest].map((neurons) => expansion(x.sum(neurons), base));
    return digits && left && { digits, counter: digits.length - left.length };
  }

  /** Without the blanks at the bottom. */
  trimmed(symbols) {
    return symbols.slice(0, symbols.findLastIndex((symbol) => symbol !== this.blank) + 1);
  }

  #stacks(x) {
    return this.numbers(x).map(({ digits }, stack) => {
      const top = this.spell(digits, stack);
      if (!this.net.memory) return top;
      const waiting = this.checkChunks(x, stack);
      return [top, waiting, ...Array.from(chunksOf(x.stored[stack]), ({ symbols }) => symbols)].flat();
    });
  }

  #value(symbols, stack) {
    const [digits, { base }] = [symbols.flatMap((symbol) => this.code(symbol, stack)), this.net];
    return [wholeNumber(digits, base), BigInt(base) ** BigInt(digits.length)];
  }

  /** Filled up with blanks to whole chunks, and to at least two: one on top, and one that waits. */
  #inChunks(symbols) {
    const size = this.net.memory.chunk;
    const chunk = (_, at) => Array.from({ length: size }, (_, place) => symbols[at * size + place] ?? this.blank);
    return Array.from({ length: Math.max(2, Math.ceil(symbols.length / size)) }, chunk);
  }

  #key(digits, at) {
    return this.width === 1 ? digits[at] : String.fromCharCode(...digits.slice(at, at + this.width));
  }

  #fault(stack, reason) {
    const name = this.net.stackNames[stack] ?? stack + 1;
    return new Undecodable(`the stack ${name} no longer decodes: ${reason}`);
  }

  #state({ pattern: { states } }) {
    if (states.length > 1) throw new Undecodable(`the state no longer decodes: ${states.length} states are active`);
    return states[0];
  }

  #heldTop(x, stack) {
    const terms = this.held
      .get(stack)
      .map(([neuron, place]) => this.net.numbers[place][0] * x.numerator(neuron));
    const total = terms.reduce((a, b) => a + b, 0n);
    const digit = this.code(this.blank, 1)[0] + Number(total / x.denominator);
    const found = this.net.codes.find(([, code]) => code[0] === digit);
    if (found && !(total % x.denominator)) return found[0];
    throw new Undecodable(`the head's cell on tape ${(stack >> 1) + 1} no longer decodes`);
  }
}
