// Joins the parts: takes an input, starts a run, and shows each moment in every panel.

// Above this many ticks a second, sliding cells would only blur.
const FASTEST_SLIDE = 4;

const net = new Network(JSON.parse(byId("data").textContent));
const decoder = new Decoder(net);
const player = new Player(draw);
const tapes = new TapesPanel(net, decoder);
const neurons = new NeuronsPanel(net, draw);
const panels = [new ControlPanel(net, decoder), new StacksPanel(net, decoder), neurons];
const equation = new EquationPanel(net);
const transport = new Transport(net, player, neurons);
const calm = matchMedia("(prefers-reduced-motion: reduce)");
let scene = null;

function draw() {
  const { moment, playing, speed } = player;
  if (moment !== scene?.moment) {
    const unchanged = moment.landmark === scene?.moment.landmark;
    scene = {
      moment,
      configuration: unchanged ? scene.configuration : decoder.configuration(moment.landmark),
    };
    tapes.show(scene, !calm.matches && (!playing || speed <= FASTEST_SLIDE * net.pace.perStep));
    for (const panel of panels) panel.show(scene);
    showOutcome(scene);
  }
  equation.show(scene, neurons.chosen, playing);
  transport.show();
}

/** The verdict and its details, as `tmnn run` gives them, or what the lines are carrying. */
function outcome({ moment, configuration: { stacks, fault } }) {
  const { ending, landmark, tick, heard } = moment;
  const { onLines } = player.timeline;
  const spelled = (symbols) => element("span", "symbols", [...symbols].map(glyph).join(""));
  if (tick < onLines.length && !ending) return ["", "on the input lines: ", spelled(onLines[tick])];
  if (!ending) return landmark.kind === "halt" ? ["", "from the output lines: ", spelled(heard)] : [""];
  if (ending.tooLong) return ["limit", "the numbers are too long for this page; tmnn run goes further"];
  if (ending.fault ?? fault) return ["undecodable", ending.fault ?? ""];
  if (net.adviceStack && !decoder.trimmed(stacks[net.adviceStack]).length) return ["advice", "it ran out"];
  const steps = player.timeline.steps(moment);
  const counts = `${steps === null ? "" : `${counted(steps, "step")}, `}${counted(tick, "tick")}`;
  const leftwards = decoder.trimmed([...stacks[0]].reverse().concat(stacks[1])).reverse();
  const output = net.lines ? heard : decoder.trimmed(leftwards).reverse();
  return [landmark.x.pattern.halt.verdict, `${counts}${output.length ? ", output " : ""}`, spelled(output)];
}

function showOutcome(scene) {
  const [verdict, ...details] = outcome(scene);
  write(byId("verdict"), verdict);
  restyle(byId("verdict"), verdict);
  byId("details").replaceChildren(...details);
}

/** Why this cannot be loaded, or "". */
function objection(symbols, head) {
  if (Math.max(symbols.length, head) > net.mostSymbols) {
    return `The page takes up to ${grouped(net.mostSymbols)} symbols.`;
  }
  const known = new Set(decoder.alphabet);
  const at = symbols.findIndex((symbol) => !known.has(symbol));
  if (at >= 0) {
    // The escapes keep right-to-left symbols from reordering the sentence.
    const stranger = `“\u2068${glyph(symbols[at])}\u2069” (${codePoint(symbols[at])})`;
    const listed = decoder.alphabet.slice(0, 40).map(glyph).join(" ") + (known.size > 40 ? " …" : "");
    return `${stranger}, at position ${at + 1}, is not in the alphabet: \u202d${listed}\u202c`;
  }
  const homeless = [head > 0, symbols.length > head].some(
    (filled, stack) => filled && !net.stacks[stack].length,
  );
  return homeless && !net.lines ? "The net has no neuron for this stack, so it must start empty." : "";
}

function begin(stacks) {
  player.start(new Timeline(net, decoder, stacks));
  draw();
}

function loadTyped(event) {
  event.preventDefault();
  const symbols = [...byId("word").value.normalize("NFC")];
  const head = byId("head").valueAsNumber || 0;
  const message = objection(symbols, head);
  write(byId("objection"), message);
  byId("word").ariaInvalid = Boolean(message);
  if (message) return;
  while (symbols.length < head) symbols.push(decoder.blank);
  begin([symbols.slice(0, head).reverse(), symbols.slice(head), ...loaded.slice(2)]);
  byId("play").focus();
}

function switchTheme() {
  const root = document.documentElement;
  root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
}

const loaded = net.loaded.map((stack) => [...stack]);
const weightCount = net.sources.flat().filter((source) => source < net.size).length;
write(
  byId("summary"),
  `${net.target} net · ${counted(net.size, "neuron")} · ${counted(weightCount, "weight")}`,
);
byId("word").value = [...loaded[0]].reverse().concat(loaded[1]).join("");
byId("head").value = loaded[0].length;
byId("head").parentElement.hidden = !loaded[0].length;
byId("input").addEventListener("submit", loadTyped);
byId("theme").addEventListener("click", switchTheme);
begin(loaded);
