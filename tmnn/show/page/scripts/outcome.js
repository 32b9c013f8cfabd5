// What the run has come to: the verdict as `tmnn run` gives it, or why the page has stopped without one.

// An output this long may need scrolling, so its length is given too.
const LONG_OUTPUT = 64;
const NO_PATH = {
  reject: "no path accepts, and all were searched",
  limit: "the search gave up before it found a path that accepts; tmnn run may get further",
  undecodable: "no path accepts, but the net broke on some",
};

function outcomePanel(net, decoder, player) {
  const spelled = (symbols) => element("span", "symbols", [...symbols].map(glyph).join(""));

  /** The verdict, and then the pieces of text that explain it. */
  function describe({ moment, configuration, isEdited }) {
    const { search, searched, stop, horizon, timeline } = player;
    const { ending, snapshot, tick, output } = moment;
    // A verdict would seem to be that of the input in the form.
    if (isEdited) return ["", "This run is of the earlier input."];
    if (search) return ["", "Searching for a path that accepts…"];
    if (searched && searched.verdict !== "accept") {
      // A path that halts keeps the verdict for its end, as any run does. Other runs have no such end.
      const isDue = ending || searched.verdict !== "reject" || searched.path === null;
      if (isDue) return [searched.verdict.replace("limit", "undecided"), NO_PATH[searched.verdict]];
    }
    if (ending) return describeEnd(moment, configuration);
    if (stop === "fault") return ["", "The net broke here. Play runs it on."];
    if (stop === "horizon") {
      return ["no end yet", `Stopped at tick ${withCommas(tick)}. Press again to go on to ${withCommas(horizon)}.`];
    }
    if (timeline.onLines[tick]) return ["", "on the input lines: ", spelled(timeline.onLines[tick])];
    return snapshot.kind === "halt" ? ["", "from the output lines: ", spelled(output)] : [""];
  }

  /** Like `describe`, for the last moment of a run. */
  function describeEnd(moment, { stacks, fault }) {
    const { ending, tick, snapshot } = moment;
    const { halt } = snapshot.x.pattern;
    if (ending.tooLong) return ["limit", "the numbers are too long for this page; tmnn run goes further"];
    if (ending.fault ?? fault) return ["undecodable"];
    if (net.adviceStack && !decoder.trimmed(stacks[net.adviceStack]).length) return ["advice", "it ran out"];
    // Without a search, the guesses are those of --guesses.
    if (net.guesses && halt.state === net.guesses.stuck) return ["guesses", "none is left that picks a rule"];
    if (net.guesses && halt.verdict === "reject") return ["reject", "on these guesses; tmnn run tries them all"];
    const steps = player.timeline.steps(moment);
    const counts = `${steps === null ? "" : `${counted(steps, "step")}, `}${counted(tick, "tick")}`;
    const leftwards = decoder.trimmed(stacks[0].toReversed().concat(stacks[1])).reverse();
    const output = net.lines ? [...moment.output] : decoder.trimmed(leftwards).reverse();
    const length = output.length > LONG_OUTPUT ? `(${counted(output.length, "symbol")}) ` : "";
    return [halt.verdict, output.length ? `${counts}, output ${length}` : counts, spelled(output)];
  }

  return (scene) => {
    const [verdict, ...details] = describe(scene);
    write(byId("verdict"), verdict);
    byId("verdict").dataset.verdict = verdict;
    byId("details").replaceChildren(...details);
    const fault = player.timeline.faultBy(scene.moment);
    write(byId("tapes-fault"), fault ? `At tick ${withCommas(fault.tick)}, ${fault.reason}.` : "");
  };
}
