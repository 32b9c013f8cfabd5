// The tapes. The head is where the two stacks meet. It stays put, in the middle unless the reader pans, and
// the cells slide under it.

// The cells drawn on each side of the middle. The panel's edges hide those that do not fit.
const REACH = 22;
// A net this small leaves room for a larger tape and stacks.
const FEW_NEURONS = 400;

class TapesPanel {
  #shown = null;

  constructor(net, decoder) {
    this.decoder = decoder;
    // The author wrote no tape of guesses, so that shows only among the net's stacks.
    const count = net.stacks.length / 2 - Boolean(net.guesses);
    this.rows = Array.from({ length: count }, (_, tape) => {
      // A stack machine may leave a tape's left half out.
      const [left, right] = net.stackNames.slice(2 * tape, 2 * tape + 2);
      const strip = element("div", "strip");
      const use = net.adviceStack === 2 * tape + 1 && "advice";
      const label = element("bdi", "tape-name", use || (left ? `${count > 1 ? tape + 1 : ""}` : right));
      const row = element("div", "tape", label, element("div", "window", strip));
      row.role = "img";
      row.classList.toggle("one-sided", !left);
      byId("tapes").append(row);
      return { row, strip };
    });
    this.panning = new Panning(this.rows[0].strip, () => this.#draw());
    const isOneSided = net.stackNames.slice(0, 2 * count).includes(null);
    write(byId("tapes-title"), isOneSided ? "Contents" : count > 1 ? "Tapes" : "Tape");
    byId("and-modules").hidden = !net.memory;
    document.body.classList.toggle("several-tapes", count > 1);
    document.body.classList.toggle("roomy", net.stacks.length === 2 && net.size <= FEW_NEURONS);
  }

  show({ moment, configuration, overdue }, slide) {
    const { tick, snapshot, stepsBegun } = moment;
    const stale = snapshot.tick !== tick;
    write(byId("tapes-note"), stale ? `as at tick ${withCommas(snapshot.tick)}` : "");
    byId("tapes").classList.toggle("overdue", overdue);
    if (configuration === this.#shown?.configuration) return;
    const before = slide && Math.abs(stepsBegun - this.#shown?.stepsBegun) === 1 && this.#shown.configuration.stacks;
    this.#shown = { configuration, stepsBegun };
    const stacks = configuration.stacks?.slice(0, 2 * this.rows.length) ?? [];
    const depths = stacks.map((stack) => this.decoder.trimmed(stack).length);
    const deepest = (side, least) => Math.max(least, ...depths.filter((_, stack) => stack % 2 === side));
    this.panning.confine(-deepest(0, 0), deepest(1, 1) - 1);
    this.#draw(before);
  }

  /** Slides from the stacks `before`, if it is given any. */
  #draw(before) {
    const { stacks } = this.#shown.configuration;
    const head = REACH - this.panning.offset;
    this.rows.forEach(({ row, strip }, tape) => {
      const symbols = stacks ? this.#inReach(stacks, tape) : Array(2 * REACH + 1).fill("?");
      const cells = symbols.map(glyph).map((text, at) => {
        const blank = !stacks || symbols[at] === this.decoder.blank ? " blank" : "";
        return [`cell ${at < head ? "left" : "right"}${blank}${text.length > 3 ? " spelled" : ""}`, text];
      });
      fill(strip, cells, ["span"]);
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

// How far from the heads the tapes are being looked at, and the ways to change that.

class Panning {
  /** The place of the cell in the middle. The head is at 0. */
  offset = 0;
  #extent = [0, 0];
  #cellWidth = 1;
  /** So many cells can be read on each side of the middle one. */
  #inView = 1;

  /** A `strip` of cells and its frame are there to be measured. `onPan` is called when the offset changes. */
  constructor(strip, onPan) {
    this.onPan = onPan;
    byId("pan-left").addEventListener("click", () => this.byPage(-1));
    byId("pan-right").addEventListener("click", () => this.byPage(1));
    byId("to-head").addEventListener("click", () => this.to(0));
    this.#followDrags(byId("tapes"));
    this.#followWheel(byId("tapes"));
    new ResizeObserver(() => {
      this.#cellWidth = strip.firstChild.getBoundingClientRect().width;
      const clear = strip.parentElement.clientWidth / 2 - byId("pan-left").offsetWidth;
      this.#inView = Math.max(1, Math.min(Math.floor(clear / this.#cellWidth - 0.5), REACH));
      this.#place(this.offset);
    }).observe(strip.parentElement);
  }

  /** Keeps the view between the first and the last place that hold anything. */
  confine(first, last) {
    this.#extent = [first, last];
    this.#place(this.offset);
  }

  to(offset) {
    const before = this.offset;
    this.#place(offset);
    if (this.offset !== before) this.onPan();
  }

  byPage(direction) {
    this.to(this.offset + direction * 2 * this.#inView);
  }

  #place(offset) {
    const [first, last] = this.#extent;
    this.offset = Math.max(first, Math.min(offset, last));
    byId("tapes").style.setProperty("--offset", this.offset);
    byId("pan-left").disabled = first >= this.offset - this.#inView;
    byId("pan-right").disabled = last <= this.offset + this.#inView;
    byId("to-head").hidden = !this.offset;
  }

  #followDrags(area) {
    let grip = null;
    area.addEventListener("pointerdown", ({ target, button, pointerId, clientX }) => {
      if (button || target.matches("button")) return;
      grip = { pointerId, clientX, offset: this.offset };
      area.setPointerCapture(pointerId);
    });
    area.addEventListener("pointermove", ({ pointerId, clientX }) => {
      if (pointerId !== grip?.pointerId) return;
      this.to(grip.offset + Math.round((grip.clientX - clientX) / this.#cellWidth));
    });
    area.addEventListener("lostpointercapture", () => (grip = null));
  }

  /** A plain wheel is left to scroll the page. */
  #followWheel(area) {
    let pending = 0;
    const turn = (event) => {
      const { deltaX, deltaY, shiftKey } = event;
      const pixels = Math.abs(deltaX) > Math.abs(deltaY) ? deltaX : shiftKey ? deltaY : 0;
      if (!pixels) return;
      event.preventDefault();
      pending += pixels / this.#cellWidth;
      this.to(this.offset + Math.trunc(pending));
      pending %= 1;
    };
    area.addEventListener("wheel", turn, { passive: false });
  }
}
