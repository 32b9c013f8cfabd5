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
    const { kind } = moment.landmark;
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
