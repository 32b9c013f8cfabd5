// The search of a nondeterministic machine's net for guesses on which it accepts. As in `tmnn run`, it goes
// breadth first, a step at a time, and drops configurations that it has met before. It uses only the weights.
//
// A path is run with exactly the guesses that it has used so far. Where several rules apply, it therefore
// steps into the state `stuck`. The net takes guesses only when it is loaded, so the path is then run again
// from the start, once with each further guess.
//
// A pushdown automaton may push for ever, so its paths share their work, as in Earley's parser. Until its stack
// gets lower than it is now, what it does depends only on its state, the unread input and the top symbol. Each
// such triple is therefore followed once, as a *call*. An *exit* is a path on which the call has popped that
// symbol, and every path that has come to the triple goes on with the guesses of each exit. Any other net is
// taken to have an empty stack and a huge state, so that a call is a configuration and has no exits.

class Search {
  /** The search gives up after computing for this long. */
  static mostMilliseconds = 5000;

  #milliseconds = 0;
  /** Of the paths that have halted, the last with the least input `unread`. */
  #furthest = { path: null };
  #broken = false;
  /** For each number of steps, the nodes that wait, in the order of their paths. */
  #levels = [];
  #ticks = this.#breadthFirst();

  /** The last of the `stacks` is that of the guesses, and is ignored. */
  constructor(net, decoder, stacks) {
    Object.assign(this, { net, decoder, input: stacks.slice(0, -1) });
  }

  /**
   * Searches on until the deadline, so that the page can be drawn in between. It gives null until the search
   * ends, and then { verdict, path }. The verdict is "accept", "reject", "limit" or "undecodable". The path is a
   * shortest one that accepts, or else one that halts furthest on, or null.
   */
  advance(deadline) {
    this.#milliseconds += deadline - performance.now();
    while (performance.now() < deadline) {
      const { done, value } = this.#ticks.next();
      if (done) return value;
    }
    return this.#milliseconds > Search.mostMilliseconds ? { verdict: "limit", path: this.#furthest.path } : null;
  }

  /**
   * Yields at every tick, and returns the result. A node is a `path` of guesses after so many `steps`, within a
   * `call`, and its activations `x` if those are known.
   */
  *#breadthFirst() {
    const [calls, guesses] = [new Map(), [...this.net.guesses.symbols]];
    this.#schedule({ path: "", steps: 0, call: { depth: 0, met: new Set() } });
    for (const level of this.#levels) {
      while (level?.length) {
        const node = level.shift();
        const { path, steps, call } = node;
        const now = (node.x ??= yield* this.#replay(node));
        const { state, unread, stack } = this.#isStuck(now) ? {} : this.#view(now);
        if (!stack) continue;
        const seen = [state, ...stack.slice(0, stack.length - call.depth + 1)].join("\n");
        if (call.met.has(seen)) continue;
        call.met.add(seen);
        if (stack.length < call.depth) {
          call.exits.push(node);
          for (const caller of call.callers) this.#resume(caller, call, node);
          continue;
        }
        // Blanks at the bottom do not count, so the depth changes differently where nothing lies below the top.
        const key = [state, stack[0], stack.length > 1].join("\n");
        if (!calls.has(key)) calls.set(key, { depth: stack.length, met: new Set(), callers: [], exits: [] });
        const called = calls.get(key);
        for (const exit of called.exits) this.#resume(node, called, exit);
        if (called.callers.push(node) > 1) continue;
        const x = yield* this.net.untilState(now);
        const next = { path, steps: steps + 1, call: called };
        if (x?.pattern.halt?.verdict === "accept") return { verdict: "accept", path };
        if (this.#isStuck(x)) guesses.forEach((guess) => this.#schedule({ ...next, path: path + guess }));
        else if (!x?.pattern.halt) this.#schedule({ ...next, x });
        else if (!(this.#furthest.unread < unread)) this.#furthest = { path, unread };
      }
    }
    return { verdict: this.#broken ? "undecodable" : "reject", path: this.#furthest.path };
  }

  #schedule(node) {
    const level = (this.#levels[node.steps] ??= []);
    level.splice(level.findLastIndex(({ path }) => path <= node.path) + 1, 0, node);
  }

  /** Takes a caller on by the steps and the guesses that took the call's first caller to this exit. */
  #resume(caller, { callers: [first] }, exit) {
    const path = caller.path + exit.path.slice(first.path.length);
    const steps = caller.steps + exit.steps - first.steps;
    this.#schedule({ path, steps, call: caller.call, x: caller === first ? exit.x : null });
  }

  /** The activations after so many steps, when the net is loaded with these guesses. */
  *#replay({ path, steps }) {
    let x = this.decoder.load([...this.input, [...path]]);
    for (let begun = 0; x && begun <= steps; begun++) x = yield* this.net.untilState(x);
    return x;
  }

  #isStuck(x) {
    return x?.pattern.states.includes(this.net.guesses.stuck);
  }

  /**
   * What the rest of a path depends on: a pushdown automaton's `stack`, and all else as the string `state`. It is
   * empty if an edit of the net has left that undecodable.
   */
  #view(x) {
    const { state, stacks } = x ? this.decoder.configuration({ kind: "step", x }) : {};
    this.#broken ||= !stacks;
    if (!stacks) return {};
    // The last two stacks hold the guesses that are used up, and none that remain.
    const contents = stacks.slice(0, -2).map((stack) => this.decoder.trimmed(stack));
    const [stack, unread] = [contents[this.net.pushdownStack], contents[1].length];
    if (stack) return { state: `${state}\n${unread}`, unread, stack };
    return { state: [[...x.pattern.ones], ...contents.map((each) => each.join(""))].join("\n"), stack: [] };
  }
}
