// One neuron's update, with the numbers that gave it its value at this tick.

const MOST_TERMS = 40;

class EquationPanel {
  #shown = {};

  constructor(net) {
    this.net = net;
  }

  show({ moment }, neuron) {
    if (neuron === undefined || (this.#shown.moment === moment && this.#shown.neuron === neuron)) return;
    this.#shown = { moment, neuron };
    const { net } = this;
    const { x, before, tick } = moment;
    const terms = net.sources[neuron].map((source, at) => ({
      name: net.names[source],
      weight: net.numbers[net.weights[neuron][at]],
      numerator: before?.numerator(source) ?? 0n,
    }));
    const live = terms.filter(({ numerator }) => numerator);
    const bias = net.numbers[net.biases[neuron]];
    const value = short(x.value(neuron));
    write(byId("equation-name"), net.names[neuron]);
    write(byId("equation-value"), before ? `σ(${short(this.#total(live, bias, before))}) = ${value}` : value);
    write(byId("equation-caption"), before ? `Inputs from tick ${grouped(tick - 1)}.` : "Tick 0 is given.");
    const rows = live.slice(0, MOST_TERMS).map(({ name, weight, numerator }) =>
      this.#row("", weight, name, `× ${short([numerator, before.denominator])}`),
    );
    const idle = terms.filter(({ numerator }) => !numerator);
    const idleRows = idle
      .slice(0, MOST_TERMS)
      .map(({ name, weight }) => this.#row(before ? "idle" : "", weight, name, before ? "× 0" : ""));
    const note = (count, what) => (count > MOST_TERMS ? [this.#note(count - MOST_TERMS, what)] : []);
    byId("terms").replaceChildren(
      ...rows,
      ...note(live.length, "not 0"),
      this.#row("bias", bias, "bias", ""),
      ...idleRows,
      ...note(idle.length, before ? "all 0" : "not shown"),
    );
  }

  #total(terms, bias, { denominator }) {
    const scale = terms.map(({ weight }) => weight[1]).reduce(lcm, 1n);
    const products = terms.map(({ weight: [above, below], numerator }) => above * (scale / below) * numerator);
    return add([products.reduce((a, b) => a + b, 0n), scale * denominator], bias);
  }

  #row(kind, weight, name, value) {
    const signed = `${weight[0] < 0n ? "−" : "+"}${short([abs(weight[0]), weight[1]])}`;
    const cells = [signed, element("bdi", "", name), value].map((content) => element("td", "", content));
    return Object.assign(element("tr", kind, ...cells), { title: name });
  }

  #note(count, what) {
    const cell = element("td", "", `and ${grouped(count)} more, ${what}`);
    return element("tr", "idle", element("td"), cell, element("td"));
  }
}
