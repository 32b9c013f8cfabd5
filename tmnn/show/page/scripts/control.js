// The finite control: the state and the transition that fires, or a universal net's place in its program.
// The transitions and their diagram are labels (see labels.py). What lights up follows from what was decoded.

// Lines are numbered by address. An address and the longest instruction take about so many letters.
const PROGRAM_LISTING = { noun: "lines", origin: 0, letters: 18 };
// A diagram of more points than this needs the whole column, so the equation moves beside the neurons.
const TALL_DIAGRAM = 110;

class ControlPanel {
  #configuration;
  #firing = [];

  constructor(net, decoder) {
    Object.assign(this, { net, decoder, source: net.source, hasProgram: Boolean(net.readout?.counter) });
    const { rules = [], sets, variables, diagram = "" } = net.source ?? {};
    this.byState = Map.groupBy(rules, ({ state }) => state);
    [this.shown, this.sets, this.variables] = [net.shown, sets, variables].map((pairs) => new Map(pairs));
    byId("diagram").innerHTML = diagram;
    const isTall = byId("diagram").firstChild?.viewBox.baseVal.height > TALL_DIAGRAM;
    if (isTall) byId("net-row").append(byId("equation-panel"));
    byId("control-panel").classList.toggle("bare", !net.source && !net.instructions);
    write(byId("control-title"), this.hasProgram ? "Program" : variables ? "Derivation" : "State");
    this.listing = new Listing(this.hasProgram ? PROGRAM_LISTING : this.#ruleListing());
  }

  /** Shows a scene (see main.js). The net is `waiting` until its first step, and `lost` if no state can be read. */
  show({ moment, word, configuration, overdue }) {
    const { state, stacks, fault } = configuration;
    const { kind, x } = moment.snapshot;
    const waiting = kind === "load" && !overdue;
    write(byId("control-caption"), this.#caption(waiting));
    if (this.hasProgram) return this.#showProgram(moment.x);
    const lost = fault || overdue || !this.net.readout;
    const name = !overdue && state && (this.source?.variables ? this.#derivation(word, stacks) : this.shown.get(state));
    this.#showState(name || (lost ? "unknown" : waiting ? "none yet" : "unnamed"), !name);
    if (!this.source) return;
    if (configuration !== this.#configuration) {
      this.#configuration = configuration;
      this.#firing = kind === "step" ? this.#transitions(x) : [];
      this.#light(this.sets.get(state) ?? [name]);
    }
    this.listing.show(this.source.transitions.length, this.#firing, (at) => this.source.transitions[at]);
  }

  /** The transitions of the step that begins at `x`. If its first rule does not tell, the net is run on. */
  #transitions(x) {
    const { net, decoder } = this;
    const { state, stacks } = x.pattern.halt ? {} : decoder.configuration({ kind: "step", x });
    const top = (stack) => stacks[stack][0] ?? decoder.blank;
    const matches = ([stack, symbols, wildcard]) => symbols.includes(top(stack)) !== wildcard;
    const rules = (this.byState.get(state) ?? []).filter(({ reads }) => reads.every(matches));
    const isChoice = this.source.nondeterministic && rules.length > 1;
    const rule = rules[isChoice ? [...net.guesses.symbols].indexOf(top(stacks.length - 1)) : 0];
    const shown = (rule?.shows ?? []).filter(([, symbol]) => !symbol || symbol === top(1)).map(([at]) => at);
    return shown.length || !net.inner.has(rule?.next) ? shown : this.#transitions([...net.untilState(x)].at(-1));
  }

  /** Lights these states and the firing transitions. A diagram that scrolls brings them into view. */
  #light(states) {
    const box = byId("diagram");
    const nodes = states.map((state) => `.s${this.source.states.indexOf(state)}`);
    const classes = [...nodes, ...this.#firing.map((at) => `.t${at}`)];
    for (const part of box.querySelectorAll(".lit")) part.classList.remove("lit");
    for (const part of box.querySelectorAll(classes.join())) part.classList.add("lit");
    const [frame, lit] = [box, box.querySelector("rect.lit")].map((one) => one?.getBoundingClientRect());
    if (lit) box.scrollBy(lit.x - frame.x - (frame.width - lit.width) / 2, lit.y - frame.y - frame.height / 2);
  }

  /** What has been read of the word, and then what the stack still expects. */
  #derivation(word, stacks) {
    const [unread, expected] = [stacks[1], stacks[3]].map((stack) => this.decoder.trimmed(stack));
    const symbols = [...word.slice(0, word.length - unread.length), ...expected];
    return symbols.map((symbol) => this.variables.get(symbol) ?? glyph(symbol)).join(" ") || "ε";
  }

  #ruleListing() {
    const rows = this.source?.transitions ?? [];
    const widths = rows[0]?.map((_, at) => rows.reduce((most, row) => Math.max(most, row[at].length), 0)) ?? [];
    return { noun: "rules", origin: 1, letters: widths.reduce((a, b) => a + b, 0) };
  }

  #caption(waiting) {
    if (this.hasProgram) return "It is one neuron's value.";
    if (!this.net.readout) return "This net does not mark its steps.";
    if (waiting) return "Press Play to reach the first one.";
    return this.source ? "The rule that fires is marked." : "A weight file has no rules to show.";
  }

  #showState(text, vague) {
    write(byId("state"), text);
    byId("state").classList.toggle("vague", vague);
    byId("state").style.setProperty("--letters", text.length);
  }

  #showProgram(x) {
    const program = this.decoder.program(x);
    this.#showState(program ? `pc ${program.counter}` : "unknown", !program);
    if (!program || !this.net.instructions) return this.listing.show(0, []);
    const { digits, counter } = program;
    const { plain, signals } = this.net.instructions;
    this.listing.show(digits.length, counter < digits.length ? [counter] : [], (at) => [
      String(at),
      (plain[digits[at - 1]] === "mark" && signals[digits[at]]) || (plain[digits[at]] ?? "?"),
    ]);
  }
}

// A list of rules or instructions that scrolls, and says which part of it is in view. All rows are equally
// high, so only those in view need to exist.

// This is in units of the type's size.
const ROW_HEIGHT = 1.85;

class Listing {
  #box = byId("listing");
  #body = byId("listing-rows");
  #length = 0;
  #current = [];
  #textsOf;
  #rowHeight = 1;

  /** The rows are `noun`, numbered from `origin`. The style makes room for so many `letters`. */
  constructor({ noun, origin, letters }) {
    Object.assign(this, { noun, origin });
    document.body.style.setProperty("--listed-letters", letters);
    this.#box.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#measure()).observe(this.#box.parentElement);
  }

  /** Marks the `current` rows, and brings the first of them into view. */
  show(length, current, textsOf) {
    const [resized, moved] = [length !== this.#length, current[0] !== this.#current[0]];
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
    if (!this.#current.length) return;
    this.#box.scrollTop = (this.#current[0] + 0.5) * this.#rowHeight - this.#box.clientHeight / 2;
  }

  /** Fills in the rows in view, from `first` to before `end`, and two more on each side. */
  #draw() {
    const { scrollTop, clientHeight } = this.#box;
    const [top, bottom] = [scrollTop, scrollTop + clientHeight].map((edge) => edge / this.#rowHeight);
    const within = (row) => Math.max(0, Math.min(row, this.#length));
    const [first, end] = [Math.round(top), Math.round(bottom)].map(within);
    const range = [first, end - 1].map((place) => withCommas(this.origin + place)).join("–");
    const part = `${this.noun} ${range} of ${withCommas(this.#length)}`;
    write(byId("listing-note"), end - first < this.#length ? part : "");
    const above = within(first - 2);
    const places = Array.from({ length: within(end + 2) - above }, (_, at) => above + at);
    const rows = places.map((place) => ["", ...this.#textsOf(place)]);
    fill(this.#body, rows, ["tr", ...(rows[0] ?? []).slice(1).fill("td")]);
    places.forEach((place, at) => (this.#body.rows[at].ariaCurrent = this.#current.includes(place) ? "true" : null));
    this.#body.parentElement.style.top = `${above * this.#rowHeight}px`;
  }
}
