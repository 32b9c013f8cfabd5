// The tapes. The head is where the two stacks meet. It stays put, in the middle unless the reader pans, and
// the cells slide under it.

// The cells drawn on each side of the middle. The panel's edges hide those that do not fit.
const REACH = 16;
// A net this small leaves room for a larger tape and stacks.
const FEW_NEURONS = 400;

class TapesPanel {
  #shown = null;

  constructor(net, decoder) {
    this.decoder = decoder;
    const count = net.stacks.length / 2;
    this.rows = Array.from({ length: count }, (_, tape) => {
      // A stack machine may leave a tape's left half out.
      const [left, right] = net.stackNames.slice(2 * tape, 2 * tape + 2);
      const cells = Array.from({ length: 2 * REACH + 1 }, () => element("span", "cell"));
      const strip = element("div", "strip", ...cells);
      const use = (net.adviceStack === 2 * tape + 1 && "advice") || (net.guesses && tape === count - 1 && "guesses");
      const label = element("bdi", "tape-name", use || (left ? `${count > 1 ? tape + 1 : ""}` : right));
      const row = element("div", "tape", label, element("div", "window", strip));
      row.role = "img";
      row.classList.toggle("one-sided", !left);
      byId("tapes").append(row);
      return { row, strip, cells };
    });
    const [{ strip, cells }] = this.rows;
    this.panning = new Panning(strip.parentElement, cells[0], () => this.#draw());
    write(byId("tapes-title"), net.stackNames.includes(null) ? "Contents" : count > 1 ? "Tapes" : "Tape");
    byId("and-modules").hidden = !net.memory;
    document.body.classList.toggle("several-tapes", count > 1);
    document.body.classList.toggle("roomy", count === 1 && net.size <= FEW_NEURONS);
  }

  show({ moment, configuration, overdue }, slide) {
    const { tick, landmark, begun } = moment;
    const stale = landmark.tick !== tick;
    write(byId("tapes-note"), stale ? `as at tick ${grouped(landmark.tick)}` : "");
    byId("tapes").classList.toggle("overdue", overdue);
    if (configuration === this.#shown?.configuration) return;
    const before = slide && Math.abs(begun - this.#shown?.begun) === 1 && this.#shown.configuration.stacks;
    this.#shown = { configuration, begun };
    const depths = configuration.stacks?.map((stack) => this.decoder.trimmed(stack).length) ?? [];
    const deepest = (side, least) => Math.max(least, ...depths.filter((_, stack) => stack % 2 === side));
    this.panning.confine(-deepest(0, 0), deepest(1, 1) - 1);
    this.#draw(before);
  }

  /** Slides from the stacks `before`, if it is given any. */
  #draw(before) {
    const { stacks } = this.#shown.configuration;
    const head = REACH - this.panning.offset;
    this.rows.forEach(({ row, strip, cells }, tape) => {
      const symbols = stacks ? this.#inReach(stacks, tape) : cells.map(() => "?");
      cells.forEach((cell, at) => {
        const text = glyph(symbols[at]);
        const blank = !stacks || symbols[at] === this.decoder.blank ? " blank" : "";
        write(cell, text);
        restyle(cell, `cell ${at < head ? "left" : "right"}${blank}${text.length > 3 ? " spelled" : ""}`);
      });
      row.ariaLabel = symbols.map((symbol, at) => (at === head ? `[${symbol}]` : symbol)).join("");
      if (stacks && before) this.#slide(strip, this.#inReach(before, tape), symbols);
    });
  }

  #inReach(stacks, tape) {
    const first = this.panning.offset - REACH;
    const symbolAt = (place) => (place < 0 ? stacks[2 * tape][-1 - place] : stacks[2 * tape + 1][place]);
    return Array.from({ length: 2 * REACH + 1 }, (_, at) => symbolAt(first + at) ?? this.decoder.blank);
  }

  /** No neuron says where the head is, so slide only if a single move explains the two tapes. */
  #slide(strip, before, after) {
    const differences = (move) =>
      after.filter((symbol, at) => symbol !== (before[at + move] ?? symbol)).length;
    const counts = [-1, 0, 1].map(differences);
    const fewest = Math.min(...counts);
    const move = counts.indexOf(fewest) - 1;
    if (!move || fewest > 1 || counts.lastIndexOf(fewest) - 1 !== move) return;
    const from = `translateX(${(100 * move) / after.length}%)`;
    strip.animate({ transform: [from, "none"] }, { duration: 180, easing: "ease-out" });
  }
}
