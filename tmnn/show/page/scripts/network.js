// The network: x(t+1) = σ(W x(t) + b), on integers over one denominator.
//
// At any tick most neurons are exactly 0 or 1, and a few lie between. Which are which settles most of the
// next tick, so that part is worked out once for each such pattern.

// The patterns that are remembered may have this many entries in all.
const MOST_REMEMBERED = 1_000_000;

/**
 * `pattern.ones` are 1, `pattern.between` have `values` over `denominator`, and all others are 0. A net with
 * memory modules also keeps here what those hold (see `applyModules`).
 */
class Activations {
  constructor(pattern, values, denominator) {
    this.pattern = pattern;
    this.values = values;
    this.denominator = denominator;
  }

  isOne(neuron) {
    return this.pattern.ones.has(neuron);
  }

  numerator(neuron) {
    return this.isOne(neuron) ? this.denominator : (this.values[this.pattern.between.get(neuron)] ?? 0n);
  }

  value(neuron) {
    return this.isOne(neuron) ? [1n, 1n] : [this.numerator(neuron), this.denominator];
  }

  sum(neurons) {
    return [neurons.reduce((total, neuron) => total + this.numerator(neuron), 0n), this.denominator];
  }

  active() {
    return [...this.pattern.ones, ...this.pattern.between.keys()];
  }
}

class Network {
  #patterns = new Map();
  #remembered = 0;

  /** The fields of `data` are made in assembly.py. Weights and biases are places in `numbers`. */
  constructor(data) {
    Object.assign(this, data);
    this.size = data.biases.length;
    this.numbers = data.numbers.map((pair) => pair.map(fromHex));
    [this.states, this.inner] = [new Map(data.readout?.states), new Set(data.inner)];
    this.columns = data.names.map(() => ({ targets: [], weights: [], scale: 1n }));
    data.sources.forEach((sources, target) =>
      sources.forEach((source, at) => {
        const column = this.columns[source];
        column.targets.push(target);
        column.weights.push(data.weights[target][at]);
      }),
    );
    for (const column of this.columns) column.scale = this.#commonDenominator(column.weights);
    this.biasScale = this.#commonDenominator(data.biases);
    this.positivelyBiased = [...data.biases.keys()].filter((neuron) => this.numbers[data.biases[neuron]][0] > 0n);
    const odd = this.numbers.map(([, denominator]) => oddPart(denominator));
    this.oddFactors = odd.filter((factor) => factor < 2n ** 64n).reduce(lcm, 1n);
  }

  /** The activations in a map from neurons to fractions. */
  activations(fractions) {
    const active = [...fractions].filter(([, [numerator]]) => numerator);
    const denominator = active.map(([, [, below]]) => below).reduce(lcm, 1n);
    const ones = active.filter(([, [above, below]]) => above === below).map(([neuron]) => neuron);
    const between = active.filter(([, [above, below]]) => above !== below);
    const values = between.map(([, [above, below]]) => above * (denominator / below));
    const bounded = values.every((value) => value > 0n && value < denominator);
    const neurons = between.map(([neuron]) => neuron);
    return new Activations(this.#pattern(ones, neurons, bounded), values, denominator);
  }

  /** The same activations, with the validation line and one symbol's data line at 1. */
  withInputSymbol(x, symbol) {
    const line = this.lines.symbols.indexOf(symbol) + 1;
    const lines = line ? [this.size, this.size + line] : [];
    const { ones, between, bounded } = x.pattern;
    const pattern = this.#pattern([...ones, ...lines], [...between.keys()], bounded);
    return new Activations(pattern, x.values, x.denominator);
  }

  tick(x) {
    const computed = this.#byWeights(x);
    return this.memory ? applyModules(this, computed, x.stored) : computed;
  }

  /** Yields each tick, up to the next that has a state or halts. A broken net may have none in time. */
  *untilState(x) {
    for (let ticks = 0; ticks <= this.pace.extra + this.pace.perStep; ticks++) {
      yield (x = this.tick(x));
      if (x.pattern.halt || x.pattern.states.length) return x;
    }
    return null;
  }

  #byWeights({ pattern, values, denominator }) {
    const plan = (pattern.plan ??= this.#plan(pattern));
    const [one, fractions] = [denominator * plan.scale, []];
    let outcome = "";
    for (const { constant, terms } of plan.open) {
      let total = constant * denominator;
      for (const [slot, weight] of terms) total += weight * values[slot];
      if (total <= 0n) outcome += "0";
      else if (total >= one) outcome += "1";
      else {
        outcome += "~";
        fractions.push(total);
      }
    }
    return this.#reduced(plan.successors.get(outcome) ?? this.#successor(plan, outcome), fractions, one);
  }

  #commonDenominator(places) {
    return [...new Set(places)].map((place) => this.numbers[place][1]).reduce(lcm, 1n);
  }

  /** Cancels in linear time, by trying only the factors that the weights bring in. */
  #reduced(pattern, values, denominator) {
    const bits = values.reduce((all, value) => all | value, denominator);
    const odd = this.oddFactors > 1n ? [denominator, ...values].reduce(gcd, this.oddFactors) : 1n;
    const common = (bits & -bits) * odd;
    const numerators = values.map((value) => value / common);
    return new Activations(pattern, numerators, denominator / common);
  }

  /** The next pattern, where `outcome` has a character for each open neuron: 0, 1, or ~ for between. */
  #successor(plan, outcome) {
    const those = (mark) => plan.open.filter((_, at) => outcome[at] === mark).map(({ neuron }) => neuron);
    const ones = [...plan.saturated, ...those("1")].sort((a, b) => a - b);
    const pattern = this.#pattern(ones, those("~"), true);
    plan.successors.set(outcome, pattern);
    return pattern;
  }

  /** Unless `bounded`, the values between may lie outside [0, 1], as an edited initial state's can. */
  #pattern(ones, between, bounded) {
    const key = `${ones}/${between}/${bounded}`;
    if (!this.#patterns.has(key)) {
      if (this.#remembered > MOST_REMEMBERED) this.#forget();
      this.#remembered += 1 + ones.length + between.length;
      const on = new Set(ones);
      const states = [...new Set(ones.filter((one) => this.states.has(one)).map((one) => this.states.get(one)))];
      this.#patterns.set(key, {
        ones: on,
        between: new Map(between.map((neuron, slot) => [neuron, slot])),
        bounded,
        halt: this.halts.find(({ neuron }) => on.has(neuron)),
        states,
        // An inner state lies within one of the author's steps (see model/lowering.py).
        beginsStep: states.some((state) => !this.inner.has(state)),
        plan: null,
      });
    }
    return this.#patterns.get(key);
  }

  #forget() {
    for (const pattern of this.#patterns.values()) pattern.plan = null;
    this.#patterns.clear();
    this.#remembered = 0;
  }

  /**
   * What the pattern alone says about the next tick. The `saturated` neurons become 1 whatever the values
   * between are, the `open` ones depend on those values, and the rest become 0.
   */
  #plan(pattern) {
    const sources = [...pattern.ones, ...pattern.between.keys()];
    const scale = sources.map((source) => this.columns[source].scale).reduce(lcm, this.biasScale);
    const plan = { scale, saturated: [], open: [], successors: new Map() };
    for (const input of this.#inputs(pattern, scale)) {
      let [least, most] = [input.constant, input.constant];
      for (const [, weight] of input.terms) {
        if (weight > 0n) most += weight;
        else least += weight;
      }
      if (pattern.bounded && least >= scale) plan.saturated.push(input.neuron);
      else if (most > 0n || !pattern.bounded) plan.open.push(input);
    }
    plan.open.sort((a, b) => a.neuron - b.neuron);
    this.#remembered += plan.open.reduce((count, { terms }) => count + 2 + terms.length, plan.saturated.length);
    return plan;
  }

  /** For each neuron that anything reaches: a constant and [slot, weight] terms, all times `scale`. */
  #inputs({ ones, between }, scale) {
    const [inputs, byNeuron, known] = [[], new Array(this.size), []];
    const scaled = (place) => (known[place] ??= this.numbers[place][0] * (scale / this.numbers[place][1]));
    const inputOf = (neuron) => {
      if (!byNeuron[neuron]) {
        inputs.push((byNeuron[neuron] = { neuron, constant: scaled(this.biases[neuron]), terms: [] }));
      }
      return byNeuron[neuron];
    };
    this.positivelyBiased.forEach(inputOf);
    for (const source of ones) {
      const { targets, weights } = this.columns[source];
      targets.forEach((target, at) => (inputOf(target).constant += scaled(weights[at])));
    }
    for (const [source, slot] of between) {
      const { targets, weights } = this.columns[source];
      targets.forEach((target, at) => inputOf(target).terms.push([slot, scaled(weights[at])]));
    }
    return inputs;
  }
}

// Memory modules. Each is a stack of numbers, and acts on two neurons after every tick.
//
// A module is its newest chunk, { value, below, count }, or null if it is empty. A chunk never changes, so
// all the moments of a run share the chunks that they have in common, and going back costs no copy.

function onTopOf(below, value) {
  return { value, below, count: (below?.count ?? 0) + 1 };
}

/** A module's chunks, newest first. */
function* chunksOf(module) {
  for (let chunk = module; chunk; chunk = chunk.below) yield chunk;
}

/**
 * The activations after the modules have acted on those that the weights `computed`. These also get what
 * each module then has `stored`, and what it `did`: whether it `took` a chunk, and whether it `gave` one,
 * which is "chunk" or "blanks".
 */
function applyModules(net, computed, storedBefore) {
  const { modules } = net.memory;
  if (modules.every(({ push, pop }) => !computed.numerator(push) && computed.numerator(pop))) {
    return Object.assign(computed, { stored: storedBefore });
  }
  const values = new Map(computed.active().map((neuron) => [neuron, computed.value(neuron)]));
  const [stored, did, refills] = [[...storedBefore], [], []];
  modules.forEach(({ push, pop, blanks }, stack) => {
    const took = values.has(push);
    if (took) stored[stack] = onTopOf(stored[stack], lowestTerms(values.get(push)) ?? values.get(push));
    values.delete(push);
    const gave = !values.has(pop) && (stored[stack] ? "chunk" : "blanks");
    if (gave) {
      refills.push([pop, stored[stack]?.value ?? net.numbers[blanks]]);
      stored[stack] = stored[stack]?.below ?? null;
    }
    did.push({ took, gave });
  });
  const inOrder = [...values, ...refills].sort(([a], [b]) => a - b);
  return Object.assign(net.activations(inOrder), { stored, did, computed });
}
