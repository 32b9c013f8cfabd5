// Each stack three ways: as symbols over their digits, as a fraction, and as a point on the Cantor set.
// With memory modules the number is only the stack's top, and the chunks below it replace the Cantor set.

const MOST_TILES = 12;
// No screen has room for more of a module. Its label counts them all, and the tape shows their symbols.
const MOST_CHUNKS = 24;

function stacksPanel(net, decoder) {
  // A stack that has no name is not used, and gets no card.
  const cards = net.stackNames.map((name, stack) => {
    if (!name) return null;
    const card = byId("stack-template").content.firstElementChild.cloneNode(true);
    card.classList.add(stack % 2 ? "right" : "left");
    card.querySelector(".stack-name").append(name);
    // A Cantor set is shown in three strips, but with many stacks there is room for only two.
    const [strip, strips] = [card.querySelector(".zoom"), document.body.matches(".many-stacks") ? 2 : 3];
    strip.replaceWith(...Array.from({ length: strips }, () => strip.cloneNode(true)));
    card.querySelector(net.memory ? ".cantor" : ".memory").remove();
    return byId("stacks").appendChild(card);
  });

  /** Each tile is a class, a symbol and its digits. Unless the digits `spell` symbols, they stand bare. */
  function tilesOf(digits, stack, spell) {
    const [width, tiles] = [spell ? decoder.width : 1, []];
    for (let at = 0; at < Math.min(digits.length, MOST_TILES * width); at += width) {
      const code = digits.slice(at, at + width);
      const symbol = spell ? glyph(decoder.spell(code, stack).symbols?.[0] ?? "?") : "";
      tiles.push([spell ? "code" : "code bare", symbol, code.join(net.base > 10 ? " " : "")]);
    }
    return digits.length > MOST_TILES * width ? [...tiles, ["code more", "…", ""]] : tiles;
  }

  return ({ moment: { snapshot, tick, x: now }, configuration }) => {
    // Within a step, a universal net's stacks change places at every tick.
    const x = net.counter ? snapshot.x : now;
    write(byId("stacks-note"), net.counter && snapshot.tick !== tick ? `as at tick ${withCommas(snapshot.tick)}` : "");
    const atStep = x === snapshot.x && snapshot.kind === "step";
    cards.forEach((card, stack) => {
      if (!card) return;
      const value = x.value(...net.stacks[stack]);
      const [allDigits, inRange] = [expansion(value, net.base), value[0] >= 0n && value[0] < value[1]];
      const digits = allDigits ?? leadingDigits(value, net.base, MOST_TILES + 1);
      // Mid-step, a code of several digits may be half moved. The digits then spell nothing.
      const tiles = inRange ? tilesOf(digits, stack, allDigits && (x === snapshot.x || decoder.width === 1)) : [];
      const held = atStep && decoder.held.has(stack) && configuration.stacks?.[stack][0];
      if (held) tiles.unshift(["code held", glyph(held), "held"]);
      if (!tiles.length) tiles.push(["code more", inRange ? "empty" : "out of range", ""]);
      fill(card.querySelector(".codes"), tiles, ["span", "b", "small"]);
      showFraction(card.querySelector(".fraction"), value);
      if (net.memory) showChunks(card, net, decoder, x, stack);
      else showPoint(card.querySelectorAll(".zoom"), digits, net.base);
    });
  };
}

/** A long denominator is written as a power of 2, if it is one. */
function showFraction(target, value) {
  const [numerator, denominator] = lowestTerms(value);
  const asPower = denominator >> 40n && isPowerOfTwo(denominator);
  const [above, below] = target.children;
  write(above, abridged(numerator));
  write(below.firstChild, asPower ? "2" : abridged(denominator));
  write(below.lastChild, asPower ? String(bitLength(denominator) - 1) : "");
  target.classList.toggle("whole", denominator === 1n);
  target.title = short(value);
}

/** A strip at level k magnifies the piece of the Cantor set that the first k digits choose. The last goes deepest. */
function showPoint(strips, digits, base) {
  const levels = [...strips.keys()].map((at) => (at < strips.length - 1 ? at : Math.max(at, digits.length - 1)));
  const place = (from, to) => digits.slice(from, to).reduceRight((rest, digit) => (digit + rest) / base, 0);
  const percent = (share) => `${100 * Math.max(0, Math.min(share, 1))}%`;
  strips.forEach((strip, at) => {
    // A funnel leads down from this strip's piece of the strip `above`.
    const [level, above] = [levels[at], levels[at - 1] ?? 0];
    const start = place(above, Math.min(level, above + 12));
    const [from, to] = [start, start + base ** (above - level)].map(percent);
    strip.classList.toggle("unreached", at > 0 && level >= digits.length);
    strip.querySelector(".funnel").style.clipPath = `polygon(${from} 0, ${to} 0, 100% 100%, 0 100%)`;
    strip.querySelector(".point").style.left = percent(place(level, level + 12));
    write(strip.querySelector(".power span"), level ? `×${base}` : "0 to 1");
    write(strip.querySelector(".power sup"), level > 1 ? String(level) : "");
  });
}

/**
 * What lies below a stack's neurons in a net with memory modules: the guard's count of the symbols above, the
 * chunk that waits in a neuron, and the chunks in the module. A chunk on its way is drawn where it will land.
 */
function showChunks(card, net, decoder, x, stack) {
  const { pop, guard, towardsPop, towardsPush, takers } = net.memory.modules[stack];
  const [{ took, gave }, stored] = [x.did?.[stack] ?? {}, x.stored[stack]];
  const lit = (neurons) => neurons.filter((neuron) => x.numerator(neuron)).map((neuron) => x.value(neuron));
  const [spilled, evicted, taken] = [towardsPop, towardsPush, takers].map(lit);
  /** A chunk's symbols, or its number if an edited net has made it one that spells none. */
  function tile(kind, value) {
    const { symbols } = decoder.spell(expansion(value, net.base), stack);
    return [`chunk symbols ${kind}`, symbols ? symbols.map(glyph).join("") || "0" : `? ${short(value)}`];
  }
  const arriving = (values) => values.map((value) => tile("arriving", value));

  // A neuron hands its chunk on by being copied, and loses it only a tick later.
  const waiting = tile(evicted.length || taken.length ? "leaving" : took || gave ? "new" : "", x.value(pop));
  fill(card.querySelector(".waiting"), [...arriving(spilled), waiting], ["span"]);
  const chunks = stored.slice(0, MOST_CHUNKS).map((value, at) => tile(took && !gave && !at ? "new" : "", value));
  if (!chunks.length) chunks.push(["chunk symbols more", "empty"]);
  fill(card.querySelector(".stored"), [...arriving(evicted), ...chunks], ["span"]);
  write(card.querySelector(".count"), withCommas(stored.length));

  // A stack that never changes has no guard.
  const count = short([x.numerator(guard) * BigInt(net.memory.guardUnits), x.denominator]);
  write(card.querySelector(".guard"), guard === null ? "none" : `${count} of ${net.memory.chunk}`);
  const news = [
    [gave, gave === "blanks" ? "The module gave blanks." : "The module gave a chunk."],
    [took, "The module stored a chunk."],
    [spilled.length, "Full: the chunks move down."],
    [taken.length, "Used up: the next chunk moves up."],
  ];
  write(card.querySelector(".news"), news.find(([happened]) => happened)?.[1] ?? "");
}
