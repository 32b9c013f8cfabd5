// Joins the parts, and shows each moment of the run in every panel.
//
// A panel is made by a function, which gives the function that shows a scene in it. That one is also given the
// scene that it showed last, if any. A scene is what the player shows (see `draw`), with the `configuration` that
// is decoded from it, the input `word`, and whether the net is `overdue` with its next step.

const net = new Network(JSON.parse(byId("data").textContent));
const decoder = new Decoder(net);
const player = new Player(net, decoder, draw);
const form = inputForm(net, decoder, player);
const showControls = playbackControls(net, player, form);
const makers = [tapesPanel, net.counter ? programPanel : statePanel, stacksPanel, neuronsPanel, outcomePanel];
const panels = makers.map((make) => make(net, decoder, player));
let scene = null;

function draw() {
  const { moment, playing, stop, search, timeline } = player;
  const [shown, earlier] = [{ moment, playing, stop, search, isEdited: form.isEdited() }, scene];
  if (Object.keys(shown).some((key) => shown[key] !== earlier?.[key])) {
    const unchanged = moment.snapshot === earlier?.moment.snapshot;
    const configuration = unchanged ? earlier.configuration : decoder.configuration(moment.snapshot);
    scene = { ...shown, configuration, word: timeline.word, overdue: timeline.isOverdue(moment) };
    for (const show of panels) show(scene, earlier);
  }
  showControls();
}

onClick("theme", () => {
  const root = document.documentElement;
  root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
});
draw();
