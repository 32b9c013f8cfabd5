// What the run has come to: the verdict as `tmnn run` gives it, or why the page has stopped without one.

// An output this long may need scrolling, so its length is given too.
const LONG_OUTPUT = 64;
const NO_PATH = {
  reject: "no path accepts, and all were searched",
  limit: "the search gave up before it found a path that accepts; tmnn run may get further",
  undecodable: "no path accepts, but the net broke on some",
};

class OutcomePanel {
  #shown = [];

  constructor(net, decoder, player) {
    Object.assign(this, { net, decoder, player });
  }

  /** Once the form holds another input, no verdict is shown, since it would seem to be that input's. */
  show(scene, inputChanged) {
    const wanted = [scene, inputChanged, this.player.stop, this.player.searching];
    if (wanted.every((part, at) => part === this.#shown[at])) return;
    this.#shown = wanted;
    const [verdict, ...details] = inputChanged ? ["", "This run is of the earlier input."] : this.#describe(scene);
    write(byId("verdict"), verdict);
    byId("verdict").dataset.verdict = verdict;
    byId("details").replaceChildren(...details);
    const fault = this.player.timeline.faultBy(scene.moment);
    write(byId("tapes-fault"), fault ? `At tick ${withCommas(fault.tick)}, ${fault.reason}.` : "");
  }

  /** The verdict, and then the pieces of text that explain it. */
  #describe({ moment, configuration: { stacks, fault } }) {
    const { net, decoder } = this;
    const { ending, snapshot, tick } = moment;
    const { searching, searched } = this.player;
    if (searching) return ["", "Searching for a path that accepts…"];
    if (searched && searched.verdict !== "accept") {
      // A path that halts keeps the verdict for its end, as any run does. Other runs have no such end.
      const isDue = ending || searched.verdict !== "reject" || searched.path === null;
      if (isDue) return [searched.verdict.replace("limit", "undecided"), NO_PATH[searched.verdict]];
    }
    if (!ending) return this.#underWay(moment);
    if (ending.tooLong) return ["limit", "the numbers are too long for this page; tmnn run goes further"];
    if (ending.fault ?? fault) return ["undecodable"];
    if (net.adviceStack && !decoder.trimmed(stacks[net.adviceStack]).length) return ["advice", "it ran out"];
    const { halt } = snapshot.x.pattern;
    // Without a search, the guesses are those of --guesses.
    if (net.guesses && halt.state === net.guesses.stuck) return ["guesses", "none is left that picks a rule"];
    if (net.guesses && halt.verdict === "reject") return ["reject", "on these guesses; tmnn run tries them all"];
    const steps = this.player.timeline.steps(moment);
    const counts = `${steps === null ? "" : `${counted(steps, "step")}, `}${counted(tick, "tick")}`;
    const leftwards = decoder.trimmed([...stacks[0]].reverse().concat(stacks[1])).reverse();
    const output = net.lines ? [...moment.output] : decoder.trimmed(leftwards).reverse();
    const length = output.length > LONG_OUTPUT ? `(${counted(output.length, "symbol")}) ` : "";
    const label = output.length ? `, output ${length}` : "";
    return [halt.verdict, counts + label, this.#spelled(output)];
  }

  #underWay({ snapshot, tick, output }) {
    const { stop, horizon, timeline } = this.player;
    if (stop === "fault") return ["", "The net broke here. Play runs it on."];
    if (stop === "horizon") {
      return ["no end yet", `Stopped at tick ${withCommas(tick)}. Press again to go on to ${withCommas(horizon)}.`];
    }
    const symbol = timeline.onLines[tick];
    if (symbol) return ["", "on the input lines: ", this.#spelled(symbol)];
    return snapshot.kind === "halt" ? ["", "from the output lines: ", this.#spelled(output)] : [""];
  }

  #spelled(symbols) {
    return element("span", "symbols", [...symbols].map(glyph).join(""));
  }
}
