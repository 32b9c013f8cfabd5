// One neuron's update, with the numbers that gave it its value at this tick.

const MOST_TERMS = 60;
// While it plays, nobody scrolls through the list.
const MOST_TERMS_IN_PLAY = 12;

class EquationPanel {
  #shown = [];

  constructor(net) {
    this.net = net;
  }

  show({ moment }, neuron, playing) {
    const wanted = [moment, neuron, playing];
    if (neuron === undefined || wanted.every((part, at) => part === this.#shown[at])) return;
    this.#shown = wanted;
    const { net } = this;
    const { x, before, tick } = moment;
    const terms = net.sources[neuron].map((source, at) => ({
      name: net.names[source],
      weight: net.numbers[net.weights[neuron][at]],
      numerator: before?.numerator(source) ?? 0n,
    }));
    const live = terms.filter(({ numerator }) => numerator);
    const bias = net.numbers[net.biases[neuron]];
    const value = this.#value(x, neuron);
    write(byId("equation-name"), net.names[neuron]);
    write(byId("equation-value"), before ? `σ(${short(this.#total(live, bias, before))}) = ${value}` : value);
    write(byId("equation-caption"), before ? `Inputs from tick ${grouped(tick - 1)}.` : "Tick 0 is given.");
    const idle = terms.filter(({ numerator }) => !numerator);
    const most = playing ? MOST_TERMS_IN_PLAY : MOST_TERMS;
    this.#showRows([
      ...this.#rows(live, most, "", ({ numerator }) => `× ${short([numerator, before.denominator])}`),
      ...(bias[0] ? [["", this.#signed(bias), "bias", ""]] : []),
      ...this.#rows(idle, Math.max(0, most - live.length), "idle", () => (before ? "× 0" : "")),
    ]);
  }

  /** What σ gave, and then what a memory module put in its place, if one did. */
  #value(x, neuron) {
    const [now, computed] = [x, x.computed ?? x].map((activations) => short(activations.value(neuron)));
    return now === computed ? now : `${computed}, then ${now} by its module`;
  }

  #total(terms, bias, { denominator }) {
    const scale = terms.map(({ weight }) => weight[1]).reduce(lcm, 1n);
    const products = terms.map(
      ({ weight: [above, below], numerator }) => above * (scale / below) * numerator,
    );
    return add([products.reduce((a, b) => a + b, 0n), scale * denominator], bias);
  }

  /** Each is a kind, a weight, a source and its value. */
  #rows(terms, most, kind, valueOf) {
    const rows = terms
      .slice(0, most)
      .map((term) => [kind, this.#signed(term.weight), term.name, valueOf(term)]);
    const left = terms.length - most;
    return left > 0 ? [...rows, [kind, "", `and ${grouped(left)} more`, kind && valueOf()]] : rows;
  }

  #signed([above, below]) {
    return `${above < 0n ? "−" : "+"}${short([abs(above), below])}`;
  }

  #showRows(rows) {
    const make = () => element("tr", "", element("td"), element("td"), element("td"));
    fill(byId("terms"), rows, make, (row, [kind, ...texts]) => {
      restyle(row, kind);
      texts.forEach((text, at) => write(row.cells[at], text));
      row.title = texts[1];
    });
  }
}
