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
    const arriving = (neurons) => neurons.map((neuron) => ["arriving", this.#text(x.value(neuron))]);

    // A neuron hands its chunk on by being copied, and loses it only a tick later.
    const kind = evicted.length || taken.length ? "leaving" : took || gave ? "new" : "";
    this.#showChunks("waiting", [...arriving(spilled), [kind, this.#text(x.value(pop))]]);

    const chunks = arriving(evicted);
    for (const chunk of chunksOf(stored)) {
      if (chunks.length === MOST_CHUNKS) break;
      chunks.push([took && !gave && chunk === stored ? "new" : "", this.#text(chunk.value)]);
    }
    if (!stored) chunks.push(["more", "empty"]);
    this.#showChunks("stored", chunks);
    write(this.part("count"), grouped(stored?.count ?? 0));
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
    try {
      return this.decoder.spell(expansion(value, this.net.base), this.stack).map(glyph).join("") || "0";
    } catch (error) {
      if (error instanceof Undecodable) return `? ${short(value)}`;
      throw error;
    }
  }

  #showChunks(name, chunks) {
    fill(
      this.part(name),
      chunks,
      () => element("span"),
      (tile, [kind, text]) => {
        restyle(tile, `chunk symbols ${kind}`);
        write(tile, text);
      },
    );
  }
}
