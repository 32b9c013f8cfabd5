// What the run has come to: the verdict as `tmnn run` gives it, or why the page has stopped without one.

// An output this long may need scrolling, so its length is given too.
const LONG_OUTPUT = 64;

class OutcomePanel {
  #shown = [];

  constructor(net, decoder, player) {
    this.net = net;
    this.decoder = decoder;
    this.player = player;
  }

  /** A run is `superseded` once the form holds another input, whose verdict this would seem to be. */
  show(scene, superseded) {
    const wanted = [scene, superseded, this.player.stop];
    if (wanted.every((part, at) => part === this.#shown[at])) return;
    this.#shown = wanted;
    const [verdict, ...details] = superseded ? ["", "This run is of the earlier input."] : this.#of(scene);
    write(byId("verdict"), verdict);
    byId("verdict").dataset.verdict = verdict;
    byId("details").replaceChildren(...details);
    const fault = this.player.timeline.faultBy(scene.moment);
    write(byId("tapes-fault"), fault ? `At tick ${grouped(fault.tick)}, ${fault.reason}.` : "");
  }

  #of({ moment, configuration: { stacks, fault } }) {
    const { net, decoder } = this;
    const { ending, landmark, tick, heard } = moment;
    if (!ending) return this.#underWay(moment);
    if (ending.tooLong) return ["limit", "the numbers are too long for this page; tmnn run goes further"];
    if (ending.fault ?? fault) return ["undecodable"];
    if (net.adviceStack && !decoder.trimmed(stacks[net.adviceStack]).length) return ["advice", "it ran out"];
    const { halt } = landmark.x.pattern;
    if (net.guesses && halt.state === net.guesses.stuck) return ["guesses", "none is left that picks a rule"];
    if (net.guesses && halt.verdict === "reject") return ["reject", "on these guesses; tmnn run tries them all"];
    const steps = this.player.timeline.steps(moment);
    const counts = `${steps === null ? "" : `${counted(steps, "step")}, `}${counted(tick, "tick")}`;
    const leftwards = decoder.trimmed([...stacks[0]].reverse().concat(stacks[1])).reverse();
    const output = net.lines ? [...heard] : decoder.trimmed(leftwards).reverse();
    const length = output.length > LONG_OUTPUT ? `(${counted(output.length, "symbol")}) ` : "";
    const label = output.length ? `, output ${length}` : "";
    return [halt.verdict, counts + label, this.#spelled(output)];
  }

  #underWay({ landmark, tick, heard }) {
    const { stop, horizon, timeline } = this.player;
    if (stop === "fault") return ["", "The net broke here. Play runs it on."];
    if (stop === "horizon") {
      return ["no end yet", `Stopped at tick ${grouped(tick)}. Press again to go on to ${grouped(horizon)}.`];
    }
    const symbol = timeline.onLines[tick];
    if (symbol) return ["", "on the input lines: ", this.#spelled(symbol)];
    return landmark.kind === "halt" ? ["", "from the output lines: ", this.#spelled(heard)] : [""];
  }

  #spelled(symbols) {
    return element("span", "symbols", [...symbols].map(glyph).join(""));
  }
}
