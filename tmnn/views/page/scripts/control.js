// The finite control: the state and the rule that fires, or a universal net's place in its program.
// The rules are labels. Which one lights up follows from the state and the symbols that were decoded.

// A longer list is shown a page at a time.
const MOST_ROWS = 40;

class ControlPanel {
  #page = null;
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
      const symbols = (text) => element("span", "symbols", text);
      return [element("bdi", "", from), symbols(reads), "→", symbols(action), element("bdi", "", to)];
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

  #list(length, current, cellsOf) {
    const [list, body] = [byId("listing"), byId("listing-rows")];
    const page = !length ? null : current === undefined ? (this.#page ?? 0) : Math.floor(current / MOST_ROWS);
    const first = page * MOST_ROWS;
    if (page !== this.#page) {
      const row = (_, at) => element("tr", "", ...cellsOf(first + at).map((cell) => element("td", "", cell)));
      body.replaceChildren(...Array.from({ length: Math.min(MOST_ROWS, length - first) }, row));
      const longest = (column) => Math.max(...[...body.rows].map(({ cells }) => cells[column].textContent.length));
      const letters = [...(body.rows[0]?.cells ?? [])].reduce((count, _, column) => count + longest(column), 0);
      list.style.setProperty("--letters", letters);
      this.#page = page;
    }
    const lit = body.children[current - first];
    if (lit === this.#lit) return;
    this.#lit?.removeAttribute("aria-current");
    lit?.setAttribute("aria-current", "true");
    this.#lit = lit;
    if (lit) list.scrollTop = lit.offsetTop - (list.clientHeight - lit.offsetHeight) / 2;
  }
}
