// The finite control: the state and the rule that fires, or a universal net's place in its program.
// The rules are labels. Which one lights up follows from the state and the symbols that were decoded.

// Lines are numbered by address. An address and the longest instruction take about so many letters.
const PROGRAM_LISTING = { noun: "lines", origin: 0, letters: 18 };

class ControlPanel {
  constructor(net, decoder) {
    this.net = net;
    this.decoder = decoder;
    this.byState = new Map();
    net.rules?.forEach(({ text: [state] }, at) => {
      if (!this.byState.has(state)) this.byState.set(state, []);
      this.byState.get(state).push(at);
    });
    this.hasProgram = Boolean(net.readout?.counter);
    byId("control-panel").classList.toggle("bare", !net.rules && !net.instructions);
    write(byId("control-title"), this.hasProgram ? "Program" : "State");
    this.listing = new Listing(this.hasProgram ? PROGRAM_LISTING : this.#ruleListing());
  }

  show({ moment, configuration, overdue }) {
    const { state, stacks, fault } = configuration;
    const { kind } = moment.snapshot;
    const waiting = kind === "load" && !overdue;
    write(byId("control-caption"), this.#caption(waiting));
    if (this.hasProgram) return this.#showProgram(moment.x);
    const lost = fault || overdue || !this.net.readout;
    const named = !overdue && state != null;
    this.#showState(named ? state : lost ? "unknown" : waiting ? "none yet" : "unnamed", !named);
    if (!this.net.rules) return;
    const matches = (at) =>
      this.net.rules[at].reads.every(
        ([stack, symbols, wildcard]) => symbols.includes(stacks[stack][0] ?? this.decoder.blank) !== wildcard,
      );
    const firing = kind === "step" && named ? this.byState.get(state)?.find(matches) : undefined;
    this.listing.show(this.net.rules.length, firing, (at) => {
      const [from, reads, action, to] = this.net.rules[at].text;
      return [from, reads, "→", action, to];
    });
  }

  #ruleListing() {
    const widths = [0, 0, 0, 0];
    for (const { text } of this.net.rules ?? []) {
      text.forEach(({ length }, at) => (widths[at] = Math.max(widths[at], length)));
    }
    return { noun: "rules", origin: 1, letters: widths.reduce((a, b) => a + b, "→".length) };
  }

  #caption(waiting) {
    if (this.hasProgram) return "It is one neuron's value.";
    if (!this.net.readout) return "This net does not mark its steps.";
    if (waiting) return "Press Play to reach the first one.";
    return this.net.rules ? "The rule that fires is marked." : "A weight file has no rules to show.";
  }

  #showState(text, vague) {
    write(byId("state"), text);
    byId("state").classList.toggle("vague", vague);
    byId("state").style.setProperty("--letters", text.length);
  }

  #showProgram(x) {
    const program = this.decoder.program(x);
    this.#showState(program ? `pc ${program.counter}` : "unknown", !program);
    if (!program || !this.net.instructions) return this.listing.show(0);
    const { digits, counter } = program;
    const { plain, signals } = this.net.instructions;
    this.listing.show(digits.length, digits[counter] === undefined ? undefined : counter, (at) => [
      String(at),
      (plain[digits[at - 1]] === "mark" && signals[digits[at]]) || (plain[digits[at]] ?? "?"),
    ]);
  }
}

// A list of rules or instructions that scrolls, and says which part of it is in view. All rows are equally
// high, so of a long list only those in view need to exist.

const MOST_ROWS = 40;
// This is in units of the type's size.
const ROW_HEIGHT = 1.85;

class Listing {
  #box = byId("listing");
  #body = byId("listing-rows");
  #length = 0;
  #current;
  #textsOf;
  #rowHeight = 1;

  /** The rows are `noun`, numbered from `origin`. The style makes room for so many `letters`. */
  constructor({ noun, origin, letters }) {
    Object.assign(this, { noun, origin });
    document.body.style.setProperty("--listed-letters", letters);
    this.#box.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#measure()).observe(this.#box.parentElement);
  }

  /** Marks the current row, if there is one, and brings it into view. */
  show(length, current, textsOf) {
    const [resized, moved] = [length !== this.#length, current !== this.#current];
    [this.#length, this.#current, this.#textsOf] = [length, current, textsOf];
    if (resized) return this.#measure();
    if (moved) this.#centre();
    this.#draw();
  }

  #measure() {
    this.#rowHeight = Math.round(ROW_HEIGHT * parseFloat(getComputedStyle(this.#body).fontSize));
    this.#box.style.setProperty("--row", `${this.#rowHeight}px`);
    this.#box.style.setProperty("--rows", this.#length);
    this.#centre();
    this.#draw();
  }

  #centre() {
    if (this.#current === undefined) return;
    this.#box.scrollTop = (this.#current + 0.5) * this.#rowHeight - this.#box.clientHeight / 2;
  }

  #draw() {
    const { scrollTop, clientHeight } = this.#box;
    const [top, bottom] = [scrollTop, scrollTop + clientHeight].map((edge) => edge / this.#rowHeight);
    const within = (row) => Math.max(0, Math.min(row, this.#length));
    const [first, end] = [Math.round(top), Math.round(bottom)].map(within);
    const range = [first, end - 1].map((place) => withCommas(this.origin + place)).join("–");
    const part = `${this.noun} ${range} of ${withCommas(this.#length)}`;
    write(byId("listing-note"), end - first < this.#length ? part : "");
    if (this.#length <= MOST_ROWS) this.#drawRows(0, this.#length);
    else this.#drawRows(within(first - 2), within(end + 2));
  }

  #drawRows(first, end) {
    const places = Array.from({ length: end - first }, (_, at) => first + at);
    const make = () => element("tr", "", ...this.#textsOf(first).map(() => element("td")));
    fill(this.#body, places, make, (row, place) => {
      this.#textsOf(place).forEach((text, at) => write(row.cells[at], text));
      row.ariaCurrent = place === this.#current ? "true" : null;
    });
    this.#body.parentElement.style.top = `${first * this.#rowHeight}px`;
  }
}
