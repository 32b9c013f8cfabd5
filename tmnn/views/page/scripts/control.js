// The finite control: the state and the rule that fires, or a universal net's place in its program.
// The rules are labels. Which one lights up follows from the state and the symbols that were decoded.

// Of a longer list, only the rows around the current one are shown.
const MOST_ROWS = 40;
const NEARBY_ROWS = 7;

class ControlPanel {
  #first = 0;
  #letters = 0;
  #lit = null;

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
    write(byId("control-caption"), this.#caption());
  }

  show({ moment, configuration }) {
    if (this.hasProgram) return this.#showProgram(moment.x);
    const { state, stacks, fault } = configuration;
    const { kind } = moment.landmark;
    const unknown = fault || !this.net.readout ? "unknown" : kind === "load" ? "loading…" : "unnamed";
    this.#showState(state ?? unknown, state == null);
    if (!this.net.rules) return;
    const matches = (at) =>
      this.net.rules[at].reads.every(
        ([stack, symbols, wildcard]) => symbols.includes(stacks[stack][0] ?? this.decoder.blank) !== wildcard,
      );
    const firing = kind === "step" ? this.byState.get(state)?.find(matches) : undefined;
    this.#list(this.net.rules.length, firing, (at) => {
      const [from, reads, action, to] = this.net.rules[at].text;
      return [from, reads, "→", action, to];
    });
  }

  #caption() {
    if (this.hasProgram) return "It is one neuron's value.";
    return this.net.rules ? "The rule that fires is marked." : "A weight file has no rules to show.";
  }

  #showState(text, vague) {
    write(byId("state"), text);
    byId("state").classList.toggle("vague", vague);
  }

  #showProgram(x) {
    const program = this.decoder.program(x);
    this.#showState(program ? `pc ${program.counter}` : "unknown", !program);
    if (!program || !this.net.instructions) return this.#list(0);
    const { digits, counter } = program;
    const { plain, signals } = this.net.instructions;
    this.#list(digits.length, digits[counter] === undefined ? undefined : counter, (at) => [
      String(at),
      (plain[digits[at - 1]] === "mark" && signals[digits[at]]) || (plain[digits[at]] ?? "?"),
    ]);
  }

  /** Marks the current row, and brings it into view. */
  #list(length, current, textsOf) {
    const [list, body] = [byId("listing"), byId("listing-rows")];
    const count = length > MOST_ROWS ? NEARBY_ROWS : length;
    if (current !== undefined) this.#first = current - (count >> 1);
    const first = Math.max(0, Math.min(this.#first, length - count));
    const rows = Array.from({ length: count }, (_, at) => textsOf(first + at));
    const make = () => element("tr", "", ...rows[0].map(() => element("td")));
    fill(body, rows, make, (row, texts) => texts.forEach((text, at) => write(row.cells[at], text)));
    // The type only ever shrinks, so that it does not jump about.
    const widths = (rows[0] ?? []).map((_, at) => Math.max(...rows.map((texts) => texts[at].length)));
    const letters = widths.reduce((a, b) => a + b, 0);
    if (letters > this.#letters) list.style.setProperty("--letters", (this.#letters = letters));
    const lit = body.children[current - first];
    if (lit === this.#lit) return;
    this.#lit?.removeAttribute("aria-current");
    lit?.setAttribute("aria-current", "true");
    this.#lit = lit;
    if (lit) list.scrollTop = lit.offsetTop - (list.clientHeight - lit.offsetHeight) / 2;
  }
}
