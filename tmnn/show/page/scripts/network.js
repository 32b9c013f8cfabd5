// The network: x(t+1) = σ(W x(t) + b), on integers over one denominator.
//
// At any tick most neurons are exactly 0 or 1, and a few lie between. Which are which is the tick's *pattern*.
// It settles most of the next tick, so that part is worked out once for each pattern, as its *plan*.

// The patterns and plans that are remembered may have this many entries in all.
const MOST_REMEMBERED = 1_000_000;

/**
 * The set `pattern.ones` has the neurons that are 1. The map `pattern.between` gives each other active neuron its
 * slot in `values`, which are over `denominator`. A net with memory modules also keeps here what those hold (see
 * `applyModules`).
 */
class Activations {
  constructor(pattern, values, denominator) {
    Object.assign(this, { pattern, values, denominator });
  }

  isOne(neuron) {
    return this.pattern.ones.has(neuron);
  }

  numerator(neuron) {
    return this.isOne(neuron) ? this.denominator : (this.values[this.pattern.between.get(neuron)] ?? 0n);
  }

  /** One neuron's value, or the sum of several, as a fraction. */
  value(...neurons) {
    return [neurons.reduce((total, neuron) => total + this.numerator(neuron), 0n), this.denominator];
  }

  /** A pair [neuron, fraction] for each neuron that is not 0. */
  active() {
    return [...this.pattern.ones, ...this.pattern.between.keys()].map((neuron) => [neuron, this.value(neuron)]);
  }
}

class Network {
  #patterns = new Map();
  #remembered = 0;

  /** The fields of `data` are made in assembly.py. Weights and biases are places in `numbers`. */
  constructor(data) {
    Object.assign(this, data, { states: new Map(data.states), inner: new Set(data.inner) });
    this.size = data.biases.length;
    this.numbers = data.numbers.map((pair) => pair.map(BigInt));
    // A neuron's column has the pairs [target, weight] that leave it. Its scale is their common denominator.
    this.columns = data.names.map(() => []);
    data.rows.forEach((row, target) => row.forEach(([source, weight]) => this.columns[source].push([target, weight])));
    const scaleOf = (places) => places.map((place) => this.numbers[place][1]).reduce(lcm, 1n);
    this.scales = this.columns.map((column) => scaleOf(column.map(([, weight]) => weight)));
    this.biasScale = scaleOf(data.biases);
    this.positivelyBiased = [...data.biases.keys()].filter((neuron) => this.numbers[data.biases[neuron]][0] > 0n);
    const odd = this.numbers.map(([, denominator]) => denominator / evenPart(denominator));
    this.oddFactors = odd.filter((factor) => factor < 2n ** 64n).reduce(lcm, 1n);
  }

  /** The activations that pairs [neuron, fraction] give. Of two pairs for one neuron, the later counts. */
  activations(pairs) {
    const active = [...new Map(pairs)].filter(([, [above]]) => above);
    const one = active.map(([, [, below]]) => below).reduce(lcm, 1n);
    const numerators = active.map(([neuron, [above, below]]) => [neuron, above * (one / below)]);
    return this.#reduced([], numerators, one, numerators.every(([, value]) => value > 0n && value <= one));
  }

  /** The same activations, with the validation line and one symbol's data line at 1. Lines follow the neurons. */
  withInputSymbol(x, symbol) {
    const line = this.lines.symbols.indexOf(symbol) + 1;
    return line ? this.activations([...x.active(), [this.size, [1n, 1n]], [this.size + line, [1n, 1n]]]) : x;
  }

  tick({ pattern, values, denominator, stored }) {
    const { scale, saturated, open } = (pattern.plan ??= this.#plan(pattern));
    const [one, numerators] = [denominator * scale, []];
    for (const { neuron, constant, terms } of open) {
      let total = constant * denominator;
      for (const [slot, weight] of terms) total += weight * values[slot];
      if (total > 0n) numerators.push([neuron, total < one ? total : one]);
    }
    const computed = this.#reduced(saturated, numerators, one, true);
    return this.memory ? applyModules(this, computed, stored) : computed;
  }

  /** Yields at each tick, and returns the next that has a state or halts. A broken net may have none in time. */
  *untilState(x) {
    for (let ticks = 0; ticks <= this.pace.extra + this.pace.perStep; ticks++) {
      yield (x = this.tick(x));
      if (x.pattern.halt || x.pattern.states.length) return x;
    }
    return null;
  }

  /**
   * The activations in which the `saturated` neurons are 1, and others have `numerators` over `one`. Cancelling
   * takes linear time, as it tries only 2 and the factors that the weights bring in.
   */
  #reduced(saturated, numerators, one, bounded) {
    const [ones, between, values] = [[...saturated], [], []];
    for (const [neuron, value] of numerators) {
      (value === one ? ones : between).push(neuron);
      if (value !== one) values.push(value);
    }
    const odd = this.oddFactors > 1n ? [one, ...values].reduce(gcd, this.oddFactors) : 1n;
    const common = odd * evenPart(values.reduce((bits, value) => bits | value, one));
    return new Activations(this.#pattern(ones, between, bounded), values.map((value) => value / common), one / common);
  }

  /** Unless `bounded`, the values between may lie outside [0, 1], as an edited initial state's can. */
  #pattern(ones, between, bounded) {
    const key = `${ones}/${between}/${bounded}`;
    if (this.#patterns.has(key)) return this.#patterns.get(key);
    if (this.#remembered > MOST_REMEMBERED) [this.#patterns, this.#remembered] = [new Map(), 0];
    this.#remembered += 1 + ones.length + between.length;
    const states = [...new Set(ones.filter((one) => this.states.has(one)).map((one) => this.states.get(one)))];
    this.#patterns.set(key, {
      ones: new Set(ones.sort((a, b) => a - b)),
      between: new Map(between.map((neuron, slot) => [neuron, slot])),
      bounded,
      halt: this.halts.find(({ neuron }) => ones.includes(neuron)),
      states,
      // An inner state lies within one of the author's steps (see model/lowering.py).
      beginsStep: states.some((state) => !this.inner.has(state)),
    });
    return this.#patterns.get(key);
  }

  /**
   * What the pattern alone says about the next tick. The `saturated` neurons become 1 whatever the values between
   * are, the `open` ones depend on those values, and the rest become 0. An open neuron's input is a `constant`
   * and `terms` [slot, weight], all times `scale`.
   */
  #plan({ ones, between, bounded }) {
    const sources = [...ones, ...between.keys()];
    const scale = sources.map((source) => this.scales[source]).reduce(lcm, this.biasScale);
    const [inputs, known, saturated, open] = [new Array(this.size), [], [], []];
    const scaled = (place) => (known[place] ??= this.numbers[place][0] * (scale / this.numbers[place][1]));
    const inputOf = (neuron) => (inputs[neuron] ??= { neuron, constant: scaled(this.biases[neuron]), terms: [] });
    this.positivelyBiased.forEach(inputOf);
    for (const source of sources) {
      const slot = between.get(source);
      for (const [target, weight] of this.columns[source]) {
        if (slot === undefined) inputOf(target).constant += scaled(weight);
        else inputOf(target).terms.push([slot, scaled(weight)]);
      }
    }
    inputs.forEach((input) => {
      const least = input.terms.reduce((sum, [, weight]) => (weight < 0n ? sum + weight : sum), input.constant);
      const most = input.terms.reduce((sum, [, weight]) => (weight > 0n ? sum + weight : sum), input.constant);
      if (bounded && least >= scale) saturated.push(input.neuron);
      else if (most > 0n || !bounded) open.push(input);
    });
    this.#remembered += open.reduce((count, { terms }) => count + 2 + terms.length, saturated.length);
    return { scale, saturated, open };
  }
}

/**
 * A memory module is a stack of numbers, its chunks, and acts on two neurons after every tick. It takes whatever
 * is in `push`, and gives its newest chunk to `pop` if that is 0.
 *
 * This gives the activations after the modules have acted on those that the weights `computed`. They also get
 * the chunks that each module then has `stored`, newest first, and what it `did`: whether it `took` a chunk, and
 * whether it `gave` a "chunk" or "blanks". An array of chunks is never changed, so moments can share it.
 */
function applyModules(net, computed, storedBefore) {
  const [stored, changes] = [[...storedBefore], []];
  const did = net.memory.modules.map(({ push, pop, blanks }, stack) => {
    const took = Boolean(computed.numerator(push));
    if (took) {
      stored[stack] = [lowestTerms(computed.value(push)), ...stored[stack]];
      changes.push([push, [0n, 1n]]);
    }
    if (computed.numerator(pop)) return { took, gave: false };
    const [newest] = stored[stack];
    stored[stack] = stored[stack].slice(1);
    changes.push([pop, newest ?? net.numbers[blanks]]);
    return { took, gave: newest ? "chunk" : "blanks" };
  });
  if (!changes.length) return Object.assign(computed, { stored });
  return Object.assign(net.activations([...computed.active(), ...changes]), { stored, did, computed });
}
