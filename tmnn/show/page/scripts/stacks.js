// Each stack three ways: as symbols over their digits, as a fraction, and as a point on the Cantor set.
// With memory modules the number is only the stack's top, and the chunks below it replace the Cantor set.

const MOST_TILES = 12;
// Pieces are drawn down to about this share of a strip's width.
const FINEST_PIECE = 1 / 1100;

class StacksPanel {
  #shown = null;

  constructor(net, decoder) {
    this.net = net;
    this.decoder = decoder;
    this.#drawCantorSet();
    // All of the set, then the pieces that the point lies in, magnified.
    const many = net.stackNames.filter(Boolean).length > 2;
    const strips = many ? 2 : 3;
    document.body.classList.toggle("many-stacks", many);
    this.cards = net.stackNames.map((name, stack) => {
      if (!name) return null;
      const card = byId("stack-template").content.firstElementChild.cloneNode(true);
      card.classList.add(stack % 2 ? "right" : "left");
      card.querySelector(".stack-name").append(name);
      const strip = byId("zoom-template").content.firstElementChild;
      card.querySelector(".cantor").append(...Array.from({ length: strips }, () => strip.cloneNode(true)));
      byId("stacks").append(card);
      return card;
    });
    this.chunks = this.cards.map((card, stack) => card && net.memory && new ChunksView(net, decoder, stack, card));
    document.body.classList.toggle("has-memory", Boolean(net.memory));
    byId("whole-stacks").hidden = Boolean(net.memory);
    byId("chunked-stacks").hidden = !net.memory;
    write(byId("base"), String(net.base));
    byId("held").hidden = !decoder.held.size;
  }

  show({ moment, configuration }) {
    const { snapshot, tick } = moment;
    // Within a step, a universal net's stacks change places at every tick.
    const stale = Boolean(this.net.readout?.counter) && snapshot.tick !== tick;
    const x = stale ? snapshot.x : moment.x;
    write(byId("stacks-note"), stale ? `as at tick ${withCommas(snapshot.tick)}` : "");
    if (x === this.#shown) return;
    this.#shown = x;
    const atStep = x === snapshot.x && snapshot.kind === "step";
    // Mid-step, a code of several digits may be half moved. The digits then spell nothing.
    const spells = x === snapshot.x || this.decoder.width === 1;
    this.decoder.numbers(x).forEach(({ value, digits }, stack) => {
      const card = this.cards[stack];
      if (!card) return;
      const leading = digits ?? leadingDigits(value, this.net.base, MOST_TILES + 1);
      const held = atStep && this.decoder.held.has(stack) && configuration.stacks?.[stack][0];
      const inRange = value[0] >= 0n && value[0] < value[1];
      const tiles = inRange
        ? this.#tiles(leading, stack, held, spells && digits)
        : [["code more", "out of range", ""]];
      fill(card.querySelector(".codes"), tiles, ["span", "b", "small"]);
      this.#showFraction(card.querySelector(".fraction"), value);
      if (this.net.memory) this.chunks[stack].show(x);
      else this.#showPoint(card.querySelectorAll(".zoom"), leading);
    });
  }

  /** Each is a class, a symbol and its digits. */
  #tiles(digits, stack, held, spells) {
    const width = spells ? this.decoder.width : 1;
    const tiles = held ? [["code held", glyph(held), "held"]] : [];
    for (let at = 0; at < Math.min(digits.length, MOST_TILES * width); at += width) {
      const code = digits.slice(at, at + width);
      const text = code.join(this.net.base > 10 ? " " : "");
      const symbol = spells && glyph(this.decoder.trySpell(code, stack)?.[0] ?? "?");
      tiles.push(spells ? ["code", symbol, text] : ["code bare", "", text]);
    }
    if (digits.length > MOST_TILES * width) tiles.push(["code more", "…", ""]);
    return tiles.length ? tiles : [["code more", "empty", ""]];
  }

  #showFraction(target, value) {
    const [numerator, denominator] = lowestTerms(value) ?? value;
    const asPower = denominator >> 40n && oddPart(denominator) === 1n;
    const [above, below] = target.children;
    write(above, abridged(numerator));
    write(below.firstChild, asPower ? "2" : abridged(denominator));
    write(below.lastChild, asPower ? String(twos(denominator)) : "");
    target.classList.toggle("whole", denominator === 1n);
    target.title = short(value);
  }

  /** A strip at level k is the piece of the set that the first k digits choose. The last goes deepest. */
  #showPoint(strips, digits) {
    const [base, depth] = [this.net.base, digits.length];
    const levels = [...strips.keys()].map((at) => (at < strips.length - 1 ? at : Math.max(at, depth - 1)));
    const place = (from, to) => digits.slice(from, to).reduceRight((rest, digit) => (digit + rest) / base, 0);
    const percent = (share) => `${100 * Math.max(0, Math.min(share, 1))}%`;
    strips.forEach((strip, at) => {
      const [level, above] = [levels[at], levels[at - 1] ?? 0];
      const start = place(above, Math.min(level, above + 12));
      strip.classList.toggle("unreached", at > 0 && level >= depth);
      const [from, to] = [start, start + base ** (above - level)].map(percent);
      strip.querySelector(".funnel").style.clipPath = `polygon(${from} 0, ${to} 0, 100% 100%, 0 100%)`;
      strip.querySelector(".point").style.left = percent(place(level, level + 12));
      write(strip.querySelector(".power span"), level ? `×${base}` : "0 to 1");
      write(strip.querySelector(".power sup"), level > 1 ? String(level) : "");
    });
  }

  /** A path for each level of pieces. They are translucent, so the set darkens as the levels pile up. */
  #drawCantorSet() {
    const { base, codes, bits } = this.net;
    // The blank comes first, and never lies on a stack of bits.
    const digits = [...new Set(codes.slice(bits ? 1 : 0).flatMap(([, code]) => code))];
    const group = byId("cantor-set");
    let [starts, size] = [[0], 1];
    do {
      size /= base;
      starts = starts.flatMap((start) => digits.map((digit) => start + digit * size));
      const path = document.createElementNS(group.namespaceURI, "path");
      path.setAttribute("d", starts.map((start) => `M${start} 0h${size}v1h${-size}z`).join(""));
      group.append(path);
    } while (size / base >= FINEST_PIECE);
  }
}

// What lies below a stack's neurons in a net with memory modules: the guard's count of the symbols above, the
// chunk that waits in a neuron, and the chunks in the module. A chunk on its way is drawn where it will land.

// No screen has room for more of a module. Its label counts them all, and the tape shows their symbols.
const MOST_CHUNKS = 24;

class ChunksView {
  /** It takes the place of the Cantor set in this stack's `card`. */
  constructor(net, decoder, stack, card) {
    Object.assign(this, { net, decoder, stack, module: net.memory.modules[stack] });
    const rows = byId("memory-template").content.firstElementChild.cloneNode(true);
    card.querySelector(".cantor").replaceWith(rows);
    this.part = (name) => rows.querySelector(`.${name}`);
  }

  show(x) {
    const { pop, towardsPop, towardsPush, takers } = this.module;
    const { took, gave } = x.did?.[this.stack] ?? {};
    const stored = x.stored[this.stack];
    const lit = (neurons) => neurons.filter((neuron) => x.numerator(neuron));
    const [spilled, evicted, taken] = [towardsPop, towardsPush, takers].map(lit);
    const tile = (kind, text) => [`chunk symbols ${kind}`, text];
    const arriving = (neurons) => neurons.map((neuron) => tile("arriving", this.#text(x.value(neuron))));

    // A neuron hands its chunk on by being copied, and loses it only a tick later.
    const kind = evicted.length || taken.length ? "leaving" : took || gave ? "new" : "";
    fill(this.part("waiting"), [...arriving(spilled), tile(kind, this.#text(x.value(pop)))], ["span"]);

    const chunks = arriving(evicted);
    for (const chunk of chunksOf(stored)) {
      if (chunks.length === MOST_CHUNKS) break;
      chunks.push(tile(took && !gave && chunk === stored ? "new" : "", this.#text(chunk.value)));
    }
    if (!stored) chunks.push(tile("more", "empty"));
    fill(this.part("stored"), chunks, ["span"]);
    write(this.part("count"), withCommas(stored?.count ?? 0));
    write(this.part("guard"), this.#guard(x));
    write(this.part("news"), this.#news({ took, gave, spills: spilled.length, takes: taken.length }));
  }

  /** A stack that never changes has no guard. */
  #guard(x) {
    const { chunk, guardUnits } = this.net.memory;
    if (this.module.guard === null) return "none";
    const [numerator, denominator] = x.value(this.module.guard);
    return `${short([numerator * BigInt(guardUnits), denominator])} of ${chunk}`;
  }

  #news({ took, gave, spills, takes }) {
    if (gave) return gave === "blanks" ? "The module gave blanks." : "The module gave a chunk.";
    if (took) return "The module stored a chunk.";
    if (spills) return "Full: the chunks move down.";
    return takes ? "Used up: the next chunk moves up." : "";
  }

  /** A chunk's symbols, or its number if an edited net has made it one that spells none. */
  #text(value) {
    const symbols = this.decoder.trySpell(expansion(value, this.net.base), this.stack);
    return symbols ? symbols.map(glyph).join("") || "0" : `? ${short(value)}`;
  }
}
