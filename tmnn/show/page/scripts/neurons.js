// Every neuron, grouped by the first part of its name: a role, or on `classic` a layer. A frame touches
// only those that are lit, or were, so its cost does not depend on the size of the net.

const MOST_NAMED = 100;
const MOST_LOOSE = 400;
// The list's classes from the roomiest to the densest, and how many neurons rule out each but the last.
const DENSITIES = ["named airy", "named", "huge", "large", "medium", "small", "tiny", "specks"];
const TOO_MANY = [MOST_NAMED, MOST_NAMED, 200, MOST_LOOSE, 1500, 4000, 8000];
// While the run plays, an equation is cut short to keep frames quick. When it pauses, every term is there.
const MOST_TERMS_IN_PLAY = 12;

function neuronsPanel(net) {
  const [list, cells, order] = [byId("neurons"), [], net.groups.flatMap(([, neurons]) => neurons)];
  // The equation is that of the `selected` neuron. Until the reader has picked one, the selection follows the
  // first tape's stacks, and a neuron that is `pointed` at comes before it.
  let selected = net.stacks[1][0] ?? 0;
  let scene, pointed, hasPicked;

  function group([name, neurons]) {
    const members = neurons.map((neuron) => {
      const full = net.names[neuron];
      const cell = (cells[neuron] = element("span", "neuron"));
      if (net.size <= MOST_NAMED) cell.append(element("bdi", "", full.slice(name.length + 1) || full));
      return Object.assign(cell, { id: `neuron-${neuron}`, role: "option", ariaLabel: full, neuron });
    });
    // In a large net, cells stand in runs. A browser repaints a run only if something in it has changed.
    const length = net.size > 4000 ? 32 : 8;
    const run = (_, at) => element("span", "run", ...members.slice(at * length, (at + 1) * length));
    const runs = net.size > MOST_LOOSE ? Array.from({ length: Math.ceil(members.length / length) }, run) : members;
    const made = element("div", "group", element("bdi", "group-name", name), element("div", "members", ...runs));
    return Object.assign(made, { role: "group", ariaLabel: name });
  }

  function select(neuron = selected) {
    if (!cells[neuron]) return;
    cells[selected].ariaSelected = null;
    selected = neuron;
    cells[selected].ariaSelected = "true";
    list.setAttribute("aria-activedescendant", cells[selected].id);
    showEquation(net, scene, hasPicked ? selected : (pointed ?? selected));
  }

  function pick(neuron) {
    hasPicked ||= neuron !== undefined;
    select(neuron);
  }

  function point(neuron) {
    pointed = neuron;
    select();
  }

  /** Picks the neuron after the selected one in this order, and with Shift the next that is lit. */
  function pickNext(order, { shiftKey }) {
    const at = order.indexOf(selected) + 1;
    pick([...order.slice(at), ...order.slice(0, at)].find((neuron) => !shiftKey || scene.moment.x.numerator(neuron)));
    const [cell, frame] = [cells[selected], list].map((one) => one?.getBoundingClientRect());
    if (cell) list.scrollTop += cell.top - frame.top - frame.height / 2;
  }

  list.append(...net.groups.map(group));
  net.stacks.forEach((neurons, stack) => neurons.forEach((n) => cells[n].classList.add(stack % 2 ? "right" : "left")));
  const under = (event) => event.target.closest(".neuron")?.neuron;
  // Crossing the gap between two neurons changes nothing.
  list.addEventListener("pointerover", (event) => point(under(event) ?? pointed));
  list.addEventListener("pointerleave", () => point(null));
  onClick("neurons", (event) => pick(under(event)));
  onClick("previous-neuron", (event) => pickNext(order.toReversed(), event));
  onClick("next-neuron", (event) => pickNext(order, event));
  new ResizeObserver(() => {
    for (const density of DENSITIES.slice(TOO_MANY.filter((most) => net.size > most).length)) {
      list.className = density;
      if (list.scrollHeight <= list.clientHeight) return;
    }
  }).observe(list.parentElement);

  return (newScene, earlier) => {
    scene = newScene;
    const { x } = scene.moment;
    const lit = x.active();
    for (const [neuron] of earlier?.moment.x.active() ?? []) {
      if (!x.numerator(neuron)) cells[neuron].removeAttribute("style");
    }
    for (const [neuron, [above, below]] of lit) {
      // The least that is not 0 must still be seen.
      const level = x.isOne(neuron) ? 100 : 12 + Math.min(80, Math.max(0, Number((80n * above) / below)));
      cells[neuron].style.setProperty("--level", `${level}%`);
    }
    write(byId("neurons-note"), `${withCommas(lit.length)} of ${withCommas(net.size)} lit`);
    select(hasPicked ? selected : [...net.stacks[1], ...net.stacks[0]].find((neuron) => x.numerator(neuron)));
  };
}

/** One neuron's update, with the numbers that gave it its value at this tick. At tick 0 there is nothing `before`. */
function showEquation(net, { moment: { x, before, tick }, playing }, neuron) {
  const bias = net.numbers[net.biases[neuron]];
  const terms = net.rows[neuron].map(([source, place]) => ({ source, weight: net.numbers[place] }));
  const { live = [], idle = [] } = Object.groupBy(terms, ({ source }) => (before?.numerator(source) ? "live" : "idle"));
  // The sum is taken over the denominator `scale` times that of the activations before.
  const scale = live.map(({ weight }) => weight[1]).reduce(lcm, bias[1]);
  const scaled = ([above, below]) => above * (scale / below);
  const add = (total, { source, weight }) => total + scaled(weight) * before.numerator(source);
  const sum = before && [live.reduce(add, scaled(bias) * before.denominator), scale * before.denominator];
  // A memory module may have replaced what σ gave.
  const [now, computed] = [x, x.computed ?? x].map((activations) => short(activations.value(neuron)));
  const value = now === computed ? now : `${computed}, then ${now} by its module`;
  write(byId("equation-name"), net.names[neuron]);
  write(byId("equation-value"), before ? `σ(${short(sum)}) = ${value}` : value);
  write(byId("equation-caption"), before ? `Inputs from tick ${withCommas(tick - 1)}.` : "Tick 0 is given.");

  // A row is a class, a weight, a source and its value.
  const signed = (weight) => (weight[0] < 0n ? "" : "+") + short(weight);
  const valueOf = (source) => (before ? `× ${short(before.value(source))}` : "");
  const rowOf = (kind) => ({ source, weight }) => [kind, signed(weight), net.names[source], valueOf(source)];
  const most = playing ? MOST_TERMS_IN_PLAY : Infinity;
  const rows = live.slice(0, most).map(rowOf(""));
  if (bias[0]) rows.push(["", signed(bias), "bias", ""]);
  const idleRows = idle.slice(0, Math.max(0, most - live.length)).map(rowOf("idle"));
  if (terms.length > most) idleRows.push(["idle", "", `and ${withCommas(terms.length - most)} more`, ""]);
  fill(byId("terms"), rows.concat(idleRows), ["tr", "td", "td", "td"]);
  for (const row of byId("terms").rows) row.title = row.cells[1].textContent;
}
