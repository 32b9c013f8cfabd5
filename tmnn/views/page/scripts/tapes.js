// The tapes. The head stays in the middle, where the two stacks meet, and the cells slide under it.

// The cells drawn on each side of the head. The panel's edges hide those that do not fit.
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
      const cells = Array.from({ length: 2 * REACH + 1 }, (_, at) =>
        element("span", at < REACH ? `cell left${left ? "" : " absent"}` : "cell right"),
      );
      const strip = element("div", "strip", ...cells);
      const advice = net.adviceStack === 2 * tape + 1 && "advice";
      const label = element("bdi", "tape-name", advice || (left ? `${count > 1 ? tape + 1 : ""}` : right));
      const row = element("div", "tape", label, element("div", "window", strip));
      row.role = "img";
      byId("tapes").append(row);
      return { row, strip, cells };
    });
    write(byId("tapes-title"), net.stackNames.includes(null) ? "Contents" : count > 1 ? "Tapes" : "Tape");
    document.body.classList.toggle("several-tapes", count > 1);
    document.body.classList.toggle("roomy", count === 1 && net.size <= FEW_NEURONS);
  }

  show({ moment, configuration }, slide) {
    const { tick, landmark, begun } = moment;
    const stale = landmark.tick !== tick;
    write(byId("tapes-note"), stale ? `as at tick ${grouped(landmark.tick)}` : "");
    if (configuration === this.#shown?.configuration) return;
    const { stacks, fault } = configuration;
    write(byId("tapes-fault"), fault ? `At tick ${grouped(landmark.tick)}, ${fault}.` : "");
    const before = slide && Math.abs(begun - this.#shown?.begun) === 1 && this.#shown.configuration.stacks;
    this.rows.forEach(({ row, strip, cells }, tape) => {
      const symbols = stacks ? this.#around(stacks, tape) : cells.map(() => "?");
      cells.forEach((cell, at) => {
        const text = glyph(symbols[at]);
        write(cell, text);
        cell.classList.toggle("blank", !stacks || symbols[at] === this.decoder.blank);
        cell.classList.toggle("spelled", text.length > 3);
      });
      row.ariaLabel = symbols.map((symbol, at) => (at === REACH ? `[${symbol}]` : symbol)).join("");
      if (stacks && before) this.#slide(strip, this.#around(before, tape), symbols);
    });
    this.#shown = { configuration, begun };
  }

  #around(stacks, tape) {
    const symbolAt = (at) =>
      at < REACH ? stacks[2 * tape][REACH - 1 - at] : stacks[2 * tape + 1][at - REACH];
    return Array.from({ length: 2 * REACH + 1 }, (_, at) => symbolAt(at) ?? this.decoder.blank);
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
