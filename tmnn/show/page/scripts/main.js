// Joins the parts: starts a run, and shows each moment in every panel.

// Above this many ticks a second, sliding cells would only blur.
const FASTEST_SLIDE = 4;

const net = new Network(JSON.parse(byId("data").textContent));
const decoder = new Decoder(net);
const player = new Player(draw);
const form = new InputForm(net, decoder, { onLoad: load, onEdit: () => player.pause() });
const tapes = new TapesPanel(net, decoder);
const neurons = new NeuronsPanel(net, draw);
const panels = [new ControlPanel(net, decoder), new StacksPanel(net, decoder), neurons];
const outcome = new OutcomePanel(net, decoder, player);
const equation = new EquationPanel(net);
const controls = new PlaybackControls(net, player, form);
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
// What the panels show: a moment, its decoded configuration, and whether the net is late with its next step.
let scene = null;

function draw() {
  const { moment, timeline, playing, speed } = player;
  if (moment !== scene?.moment) {
    const unchanged = moment.snapshot === scene?.moment.snapshot;
    scene = {
      moment,
      word: timeline.word,
      configuration: unchanged ? scene.configuration : decoder.configuration(moment.snapshot),
      overdue: timeline.isOverdue(moment),
    };
    tapes.show(scene, !reducedMotion.matches && (!playing || speed <= FASTEST_SLIDE * net.pace.perStep));
    for (const panel of panels) panel.show(scene);
  }
  outcome.show(scene, form.isEdited);
  equation.show(scene, neurons.chosen, playing);
  controls.show();
}

/** Starts the run of a typed input. A net with guesses is first searched for the path to play. */
function load(stacks) {
  const timelineOf = (path) => new Timeline(net, decoder, stacks.with(-1, [...path]));
  if (net.guesses) player.startSearch(new Search(net, decoder, stacks), timelineOf);
  else player.start(new Timeline(net, decoder, stacks));
  draw();
  tapes.panning.to(0);
}

function switchTheme() {
  const root = document.documentElement;
  root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
}

const weightCount = net.sources.flat().filter((source) => source < net.size).length;
const summary = [`${net.target} net`, counted(net.size, "neuron"), counted(weightCount, "weight")];
write(byId("summary"), summary.join(" · "));
byId("theme").addEventListener("click", switchTheme);
listenToKeys(controls, neurons, tapes);
player.start(new Timeline(net, decoder, form.given), net.searched);
draw();
