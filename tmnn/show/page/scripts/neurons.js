// Every neuron, grouped by the first part of its name: a role, or on `classic` a layer. A frame touches
// only those that are lit, or were, so its cost does not depend on the size of the net.

const MOST_NAMED = 100;
const MOST_LOOSE = 400;
// From the roomiest to the densest, each with the most neurons that it is tried for.
const DENSITIES = [
  ["named airy", MOST_NAMED],
  ["named", MOST_NAMED],
  ["huge", 200],
  ["large", MOST_LOOSE],
  ["medium", 1500],
  ["small", 4000],
  ["tiny", 8000],
  ["specks", Infinity],
];
// Names that share no first parts would make a group each.
const MOST_GROUPS = 80;

class NeuronsPanel {
  #lit = [];
  #pointed = null;
  #x = null;
  #following = true;

  /** `onChoice` is called when another neuron is pointed at or picked. */
  constructor(net, onChoice) {
    this.net = net;
    this.onChoice = onChoice;
    this.list = byId("neurons");
    this.cells = [];
    const groups = net.groups.length > MOST_GROUPS ? [["", [...net.biases.keys()]]] : net.groups;
    this.order = groups.flatMap(([, neurons]) => neurons);
    this.list.append(...groups.map(([name, neurons]) => this.#group(name, neurons)));
    net.stacks.forEach((neurons, stack) =>
      neurons.forEach((neuron) => this.cells[neuron].classList.add(stack % 2 ? "right" : "left")),
    );
    write(byId("grouping"), net.target === "classic" ? "layer" : "role");
    this.#select(net.stacks[1][0] ?? 0);
    this.#listen();
    new ResizeObserver(() => this.#fit()).observe(this.list.parentElement);
  }

  /** The neuron whose equation is shown. Once the reader has picked one, pointing at others leaves it. */
  get chosen() {
    return this.#following ? (this.#pointed ?? this.picked) : this.picked;
  }

  show({ moment: { x } }) {
    if (x === this.#x) return;
    this.#x = x;
    const lit = x.active();
    for (const neuron of this.#lit) if (!x.numerator(neuron)) this.cells[neuron].removeAttribute("style");
    for (const neuron of lit) {
      // The least that is not 0 must still be seen.
      const level = x.isOne(neuron) ? 100 : 12 + 80 * Math.min(1, Math.max(0, toFloat(x.value(neuron))));
      this.cells[neuron].style.setProperty("--level", `${level}%`);
    }
    this.#lit = lit;
    // Until the reader picks one, the equation is that of whichever neuron holds a stack of the first tape.
    const [left, right] = this.net.stacks;
    if (this.#following) this.#select([...right, ...left].find((neuron) => x.numerator(neuron)));
    write(byId("neurons-note"), `${withCommas(lit.length)} of ${withCommas(this.net.size)} lit`);
  }

  /** Picks the next neuron (1) or the one before (-1), perhaps among the lit ones only. */
  move(direction, onlyLit) {
    const order = direction > 0 ? this.order : [...this.order].reverse();
    const at = order.indexOf(this.picked) + 1;
    this.#pick([...order.slice(at), ...order.slice(0, at)].find((n) => !onlyLit || this.#x.numerator(n)));
    const [cell, list] = [this.cells[this.picked], this.list].map((one) => one?.getBoundingClientRect());
    if (cell) this.list.scrollTop += cell.top - list.top - list.height / 2;
  }

  #pick(neuron) {
    if (neuron === undefined) return;
    [this.#following, this.#pointed] = [false, null];
    this.#select(neuron);
    this.onChoice();
  }

  #select(neuron) {
    const cell = this.cells[neuron];
    if (!cell || neuron === this.picked) return;
    this.cells[this.picked]?.removeAttribute("aria-selected");
    cell.ariaSelected = "true";
    this.list.setAttribute("aria-activedescendant", cell.id);
    this.picked = neuron;
  }

  #group(name, neurons) {
    const cells = neurons.map((neuron) => {
      const full = this.net.names[neuron];
      const cell = (this.cells[neuron] = element("span", "neuron"));
      if (this.net.size <= MOST_NAMED) cell.append(element("bdi", "", full.slice(name.length + 1) || full));
      return Object.assign(cell, { id: `neuron-${neuron}`, role: "option", ariaLabel: full, neuron });
    });
    const members = element("div", "members", ...this.#inRuns(cells));
    const group = element("div", "group", element("bdi", "group-name", name), members);
    return Object.assign(group, { role: "group", ariaLabel: name });
  }

  /** A browser repaints a run only if something in it has changed. */
  #inRuns(cells) {
    if (this.net.size <= MOST_LOOSE) return cells;
    const length = this.net.size > 4000 ? 32 : 8;
    const run = (_, at) => element("span", "run", ...cells.slice(at * length, (at + 1) * length));
    return Array.from({ length: Math.ceil(cells.length / length) }, run);
  }

  #fit() {
    for (const [density, most] of DENSITIES) {
      if (this.net.size > most) continue;
      this.list.className = density;
      if (this.list.scrollHeight <= this.list.clientHeight) return;
    }
  }

  #listen() {
    const under = (event) => event.target.closest(".neuron")?.neuron;
    const point = (neuron) => {
      this.#pointed = neuron;
      this.onChoice();
    };
    // Crossing the gap between two neurons changes nothing.
    this.list.addEventListener("pointerover", (event) => point(under(event) ?? this.#pointed));
    this.list.addEventListener("pointerleave", () => point(null));
    this.list.addEventListener("click", (event) => this.#pick(under(event)));
    byId("previous-neuron").addEventListener("click", () => this.move(-1));
    byId("next-neuron").addEventListener("click", () => this.move(1));
  }
}

// One neuron's update, with the numbers that gave it its value at this tick.

// While the run plays, the list is cut short to keep frames quick. When it pauses, every term is there.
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
    write(byId("equation-caption"), before ? `Inputs from tick ${withCommas(tick - 1)}.` : "Tick 0 is given.");
    const idle = terms.filter(({ numerator }) => !numerator);
    const most = playing ? MOST_TERMS_IN_PLAY : Infinity;
    const rows = [
      ...this.#rows(live, most, "", ({ numerator }) => `× ${short([numerator, before.denominator])}`),
      ...(bias[0] ? [["", this.#signed(bias), "bias", ""]] : []),
      ...this.#rows(idle, Math.max(0, most - live.length), "idle", () => (before ? "× 0" : "")),
    ];
    fill(byId("terms"), rows, ["tr", "td", "td", "td"]);
    for (const row of byId("terms").rows) row.title = row.cells[1].textContent;
  }

  /** What σ gave, and then what a memory module put in its place, if one did. */
  #value(x, neuron) {
    const [now, computed] = [x, x.computed ?? x].map((activations) => short(activations.value(neuron)));
    return now === computed ? now : `${computed}, then ${now} by its module`;
  }

  #total(live, bias, { denominator }) {
    const terms = [...live, { weight: bias, numerator: denominator }];
    const scale = terms.map(({ weight }) => weight[1]).reduce(lcm);
    const products = terms.map(({ weight: [above, below], numerator }) => above * (scale / below) * numerator);
    return [products.reduce((a, b) => a + b), scale * denominator];
  }

  /** Each is a kind, a weight, a source and its value. */
  #rows(terms, most, kind, valueOf) {
    const rows = terms
      .slice(0, most)
      .map((term) => [kind, this.#signed(term.weight), term.name, valueOf(term)]);
    const left = terms.length - most;
    return left > 0 ? [...rows, [kind, "", `and ${withCommas(left)} more`, kind && valueOf()]] : rows;
  }

  #signed([above, below]) {
    return `${above < 0n ? "−" : "+"}${short([abs(above), below])}`;
  }
}
