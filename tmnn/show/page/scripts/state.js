// The finite control: the state and the transition that fires, or a universal net's place in its program.
// The transitions and their diagram are labels (see labels.py). What lights up follows from what was decoded.

// A diagram of more points than this needs the whole column, so the equation moves beside the neurons.
const TALL_DIAGRAM = 110;
// The height of a row of the listing, in units of the type's size.
const ROW_HEIGHT = 1.85;

/** Shows the name of a state, or if it has none `otherwise`. */
function showState(name, otherwise) {
  write(byId("state"), name || otherwise);
  byId("state").classList.toggle("vague", !name);
  byId("state").style.setProperty("--letters", (name || otherwise).length);
}

function statePanel(net, decoder) {
  const { source } = net;
  const [diagram, showRules] = [byId("diagram"), listing("rules", 1)];
  const [names, sets, variables] = [net.shown, source?.sets, source?.variables].map((pairs) => new Map(pairs));
  const rulesByState = Map.groupBy(source?.rules ?? [], ({ state }) => state);
  const caption = source ? "The rule that fires is marked." : "A weight file has no rules to show.";
  if (diagram.firstChild?.viewBox.baseVal.height > TALL_DIAGRAM) byId("net-row").append(byId("equation-panel"));

  /** The transitions of the step that begins at `x`, by number. If its first rule does not tell, the net runs on. */
  function transitionsAt(x) {
    const { state, stacks } = x.pattern.halt ? {} : decoder.configuration({ kind: "step", x });
    const top = (stack) => stacks[stack][0] ?? decoder.blank;
    const matches = ([stack, symbols, wildcard]) => symbols.includes(top(stack)) !== wildcard;
    const rules = (rulesByState.get(state) ?? []).filter(({ reads }) => reads.every(matches));
    // Where several rules may fire, the guess on top of the last stack picks one.
    const isChoice = source.nondeterministic && rules.length > 1;
    const rule = rules[isChoice ? [...net.guesses.symbols].indexOf(top(stacks.length - 1)) : 0];
    const shown = (rule?.shows ?? []).filter(([, symbol]) => !symbol || symbol === top(1)).map(([at]) => at);
    return shown.length || !net.inner.has(rule?.next) ? shown : transitionsAt([...net.untilState(x)].at(-1));
  }

  /** Lights these states and transitions. A diagram that scrolls brings them into view. */
  function light(states, transitions) {
    const nodes = states.map((state) => `.s${source.states.indexOf(state)}`);
    const classes = [...nodes, ...transitions.map((at) => `.t${at}`)];
    for (const part of diagram.querySelectorAll(".lit")) part.classList.remove("lit");
    for (const part of diagram.querySelectorAll(classes.join())) part.classList.add("lit");
    const [frame, lit] = [diagram, diagram.querySelector("rect.lit")].map((one) => one?.getBoundingClientRect());
    if (lit) diagram.scrollBy(lit.x - frame.x - (frame.width - lit.width) / 2, lit.y - frame.y - frame.height / 2);
  }

  /** In a grammar's net, what has been read of the word, and then what the stack still expects. */
  function derivation(word, stacks) {
    const [unread, expected] = [stacks[1], stacks[3]].map((stack) => decoder.trimmed(stack));
    const symbols = [...word.slice(0, word.length - unread.length), ...expected];
    return symbols.map((symbol) => variables.get(symbol) ?? glyph(symbol)).join(" ") || "ε";
  }

  // The net is `waiting` until its first step, and `lost` if no state can be read.
  return ({ moment: { snapshot }, word, configuration, overdue }, earlier) => {
    const { state, stacks, fault } = configuration;
    const [waiting, lost] = [snapshot.kind === "load" && !overdue, fault || overdue || !net.marksSteps];
    const hint = waiting ? "Press Play to reach the first one." : caption;
    write(byId("control-caption"), net.marksSteps ? hint : "This net does not mark its steps.");
    const name = !overdue && state && (source?.variables ? derivation(word, stacks) : names.get(state));
    showState(name, lost ? "unknown" : waiting ? "none yet" : "unnamed");
    if (!source || configuration === earlier?.configuration) return;
    const firing = snapshot.kind === "step" ? transitionsAt(snapshot.x) : [];
    light(sets.get(state) ?? [name], firing);
    showRules(source.transitions.length, firing, (at) => source.transitions[at]);
  };
}

/** A universal net holds its `whole` program as one number, and the `rest` that it has yet to scan as another. */
function programPanel({ counter: { whole, rest, base, plain, signals } }) {
  const showLines = listing("lines", 0);
  write(byId("control-caption"), "It is one neuron's value.");
  return ({ moment: { x } }) => {
    const [digits, unscanned] = [x.value(whole), x.value(...rest)].map((value) => expansion(value, base));
    const counter = digits && unscanned && digits.length - unscanned.length;
    const nameAt = (at) => (plain[digits[at - 1]] === "mark" && signals[digits[at]]) || (plain[digits[at]] ?? "?");
    showState(counter !== null && `pc ${counter}`, "unknown");
    showLines(counter === null ? 0 : digits.length, unscanned?.length ? [counter] : [], (at) => [`${at}`, nameAt(at)]);
  };
}

/**
 * A list that scrolls, and says which part of it is in view. Its rows are `noun`, numbered from `origin`. All are
 * equally high, so only those in view need to exist.
 *
 * This gives a function that shows `length` rows with the cells `textsOf(row)`, and marks the `current` ones.
 */
function listing(noun, origin) {
  const [box, body] = [byId("listing"), byId("listing-rows")];
  let [length, current] = [0, []];
  let textsOf, rowHeight;

  /** Sizes the list, and brings the first current row into view. */
  function centre() {
    rowHeight = Math.round(ROW_HEIGHT * parseFloat(getComputedStyle(body).fontSize));
    box.style.cssText = `--row: ${rowHeight}px; --rows: ${length}`;
    if (current.length) box.scrollTop = (current[0] + 0.5) * rowHeight - box.clientHeight / 2;
    draw();
  }

  /** Fills in the rows in view, from `first` to before `end`, and two more on each side. */
  function draw() {
    const within = (row) => Math.max(0, Math.min(Math.round(row), length));
    const [first, end] = [box.scrollTop, box.scrollTop + box.clientHeight].map((edge) => within(edge / rowHeight));
    const range = [first, end - 1].map((row) => withCommas(origin + row)).join("–");
    write(byId("listing-note"), end - first < length ? `${noun} ${range} of ${withCommas(length)}` : "");
    const above = within(first - 2);
    const rows = Array.from({ length: within(end + 2) - above }, (_, at) => ["", ...textsOf(above + at)]);
    fill(body, rows, ["tr", ...(rows[0] ?? []).slice(1).fill("td")]);
    [...body.rows].forEach((row, at) => (row.ariaCurrent = current.includes(above + at) ? "true" : null));
    body.parentElement.style.top = `${above * rowHeight}px`;
  }

  box.addEventListener("scroll", draw);
  new ResizeObserver(centre).observe(box.parentElement);
  return (newLength, newCurrent, newTextsOf) => {
    const moved = newLength !== length || newCurrent[0] !== current[0];
    [length, current, textsOf] = [newLength, newCurrent, newTextsOf];
    moved ? centre() : draw();
  };
}
