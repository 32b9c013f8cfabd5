// Each stack three ways: as symbols over their digits, as a fraction, and as a point on the Cantor set.

const MOST_DIGITS_SHOWN = 32;
// Pieces are drawn down to about this share of a strip's width.
const FINEST_PIECE = 1 / 1100;

class StacksPanel {
  #shown = null;

  constructor(net, decoder) {
    this.net = net;
    this.decoder = decoder;
    this.#drawCantorSet();
    // All of the set, then the pieces that the point lies in, magnified.
    const strips = net.stacks.length > 2 ? 2 : 3;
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
    write(byId("base"), String(net.base));
    byId("held").hidden = !decoder.held.size;
  }

  show({ moment, configuration }) {
    const { landmark, tick } = moment;
    // Within a step, a universal net's stacks change places at every tick.
    const stale = Boolean(this.net.readout?.counter) && landmark.tick !== tick;
    const x = stale ? landmark.x : moment.x;
    write(byId("stacks-note"), stale ? `as at tick ${grouped(landmark.tick)}` : "");
    if (x === this.#shown) return;
    this.#shown = x;
    const atStep = x === landmark.x && landmark.kind === "step";
    // Mid-step, a code of several digits may be half moved. The digits then spell nothing.
    const spells = x === landmark.x || this.decoder.width === 1;
    this.decoder.numbers(x).forEach(({ value, digits }, stack) => {
      const card = this.cards[stack];
      if (!card) return;
      const leading = digits ?? leadingDigits(value, this.net.base, MOST_DIGITS_SHOWN + 1);
      const held = atStep && this.decoder.held.has(stack) && configuration.stacks?.[stack][0];
      card.querySelector(".codes").replaceChildren(...this.#codes(leading, stack, held, spells && digits));
      this.#showFraction(card.querySelector(".fraction"), value);
      this.#showPoint(card.querySelectorAll(".zoom"), leading);
    });
  }

  #codes(digits, stack, held, spells) {
    const width = spells ? this.decoder.width : 1;
    const tile = (kind, symbol, code) =>
      element("span", `code ${kind}`, element("b", "", symbol), element("small", "", code));
    const tiles = held ? [tile("held", glyph(held), "held")] : [];
    for (let at = 0; at < Math.min(digits.length, MOST_DIGITS_SHOWN); at += width) {
      const code = digits.slice(at, at + width);
      const text = code.join(this.net.base > 10 ? " " : "");
      tiles.push(spells ? tile("", this.#symbol(code, stack), text) : tile("bare", "", text));
    }
    if (digits.length > MOST_DIGITS_SHOWN) tiles.push(element("span", "more", "…"));
    return tiles.length ? tiles : [element("span", "more", "empty")];
  }

  #symbol(code, stack) {
    try {
      return glyph(this.decoder.spell(code, stack)[0]);
    } catch (error) {
      if (error instanceof Undecodable) return "?";
      throw error;
    }
  }

  #showFraction(target, value) {
    const [numerator, denominator] = lowestTerms(value) ?? value;
    const asPower = denominator >> 40n && oddPart(denominator) === 1n;
    const below = asPower ? power(2, twos(denominator)) : abridged(denominator);
    const parts = denominator === 1n ? [abridged(numerator)] : [abridged(numerator), below];
    target.replaceChildren(...parts.map((part) => element("span", "", part)));
    target.title = short(value);
  }

  /** A strip at level k is the piece of the set that the first k digits choose. The last goes deepest. */
  #showPoint(strips, digits) {
    const [base, depth] = [this.net.base, digits.length];
    const levels = [...strips.keys()].map((at) => (at < strips.length - 1 ? at : Math.max(at, depth - 1)));
    const place = (from, to) => digits.slice(from, to).reduceRight((rest, digit) => (digit + rest) / base, 0);
    const percent = (share) => `${100 * Math.min(share, 1)}%`;
    strips.forEach((strip, at) => {
      const [level, above] = [levels[at], levels[at - 1] ?? 0];
      const start = place(above, Math.min(level, above + 12));
      strip.classList.toggle("unreached", at > 0 && level >= depth);
      strip.style.setProperty("--point", percent(place(level, level + 12)));
      strip.style.setProperty("--from", percent(start));
      strip.style.setProperty("--to", percent(start + base ** (above - level)));
      strip.querySelector(".power").replaceChildren(level ? power(`×${base}`, level > 1 ? level : "") : "0 to 1");
    });
  }

  /** A path for each level of pieces. They are translucent, so the set darkens as the levels pile up. */
  #drawCantorSet() {
    const { base, codes } = this.net;
    const digits = [...new Set(codes.flatMap(([, code]) => code))];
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
