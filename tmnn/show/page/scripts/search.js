// The search of a nondeterministic machine's net for guesses on which it accepts. As in `tmnn run`, it goes
// breadth first, a step at a time, and drops configurations that it has met before. It uses only the weights.
//
// A path is run with exactly the guesses that it has used so far. Where several rules apply, it therefore
// steps into the state `stuck`. The net takes guesses only when it is loaded, so the path is then run again
// from the start, once with each further guess.

class Search {
  /** The search gives up after computing for this long. */
  static mostMilliseconds = 5000;

  /**
   * Null until the search ends, and then { verdict, path }. The verdict is "accept", "reject", "undecided" or
   * "undecodable". The path is a shortest one that accepts, or else a longest one that halts, or else null.
   */
  result = null;
  #milliseconds = 0;
  #lastHalted = null;
  #broken = false;
  #ticks = this.#breadthFirst();

  /** The last of the `stacks` is that of the guesses, and is ignored. */
  constructor(net, decoder, stacks) {
    Object.assign(this, { net, decoder, input: stacks.slice(0, -1) });
  }

  /** Searches on until the deadline, so that the page can be drawn in between. */
  advance(deadline) {
    const start = performance.now();
    while (!this.result && performance.now() < deadline) {
      const { done, value } = this.#ticks.next();
      if (done) this.result = value;
    }
    this.#milliseconds += performance.now() - start;
    if (this.#milliseconds > Search.mostMilliseconds) this.result ??= this.#unaccepted("undecided");
  }

  #unaccepted(verdict) {
    return { verdict, path: this.#lastHalted?.path ?? null };
  }

  /** Yields at every tick, and returns the result. A node is a `path` of guesses and its activations `x`. */
  *#breadthFirst() {
    const met = new Set();
    let level = [yield* this.#replay("", 0)];
    for (let step = 1; level.length; step++) {
      const following = [];
      let halted = null;
      for (const node of level) {
        const key = this.#key(node.x);
        if (!key || met.has(key)) continue;
        met.add(key);
        const x = yield* this.net.untilState(node.x);
        const halt = x?.pattern.halt;
        if (halt?.verdict === "accept") return { verdict: "accept", path: node.path };
        if (halt) halted ??= node;
        else if (!this.#isStuck(x)) following.push({ path: node.path, x });
        else {
          for (const guess of this.net.guesses.symbols) following.push(yield* this.#replay(node.path + guess, step));
        }
      }
      this.#lastHalted = halted ?? this.#lastHalted;
      level = following.filter(({ x }) => !this.#isStuck(x));
    }
    return this.#unaccepted(this.#broken ? "undecodable" : "reject");
  }

  /** The node at the start of this step, when the net is loaded with these guesses. */
  *#replay(path, step) {
    let x = this.decoder.load([...this.input, [...path]]);
    for (let begun = 0; x && begun <= step; begun++) x = yield* this.net.untilState(x);
    return { path, x };
  }

  #isStuck(x) {
    return x?.pattern.states.includes(this.net.guesses.stuck);
  }

  /** What the rest of a path depends on, as a string. Null if an edit of the net has left that undecodable. */
  #key(x) {
    const stacks = x && this.decoder.configuration({ kind: "step", x }).stacks;
    this.#broken ||= !stacks;
    if (!stacks) return null;
    // The last two stacks hold the guesses that are used up, and none that remain.
    const contents = stacks.slice(0, -2).map((stack) => this.decoder.trimmed(stack).join(""));
    return [[...x.pattern.ones], ...contents].join("\n");
  }
}
