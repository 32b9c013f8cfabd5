// Memory modules, by docs/bounded.md. Each is a stack of numbers, and acts on two neurons after every tick.
//
// A module is its newest chunk, { value, below, count }, or null if it is empty. A chunk never changes, so
// all the moments of a run share the chunks that they have in common, and going back costs no copy.

function onTopOf(below, value) {
  return { value, below, count: (below?.count ?? 0) + 1 };
}

/** A module's chunks, newest first. */
function* chunksOf(module) {
  for (let chunk = module; chunk; chunk = chunk.below) yield chunk;
}

/**
 * The activations after the modules have acted on those that the weights `computed`. These also get what
 * each module then has `stored`, and what it `did`: whether it `took` a chunk, and whether it `gave` one,
 * which is "chunk" or "blanks".
 */
function exchange(net, computed, storedBefore) {
  const { modules } = net.memory;
  if (modules.every(({ push, pop }) => !computed.numerator(push) && computed.numerator(pop))) {
    return Object.assign(computed, { stored: storedBefore });
  }
  const values = new Map(computed.active().map((neuron) => [neuron, computed.value(neuron)]));
  const [stored, did, refills] = [[...storedBefore], [], []];
  modules.forEach(({ push, pop, blanks }, stack) => {
    const took = values.has(push);
    if (took) stored[stack] = onTopOf(stored[stack], lowestTerms(values.get(push)) ?? values.get(push));
    values.delete(push);
    const gave = !values.has(pop) && (stored[stack] ? "chunk" : "blanks");
    if (gave) {
      refills.push([pop, stored[stack]?.value ?? net.numbers[blanks]]);
      stored[stack] = stored[stack]?.below ?? null;
    }
    did.push({ took, gave });
  });
  const inOrder = [...values, ...refills].sort(([a], [b]) => a - b);
  return Object.assign(net.activations(inOrder), { stored, did, computed });
}
