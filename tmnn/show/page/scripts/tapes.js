// The tapes. The head is where the two stacks meet. It stays put, in the middle unless the reader pans, and
// the cells slide under it. A cell's place counts from the head, which is at 0.

// The cells drawn on each side of the middle. The panel's edges hide those that do not fit.
const REACH = 22;
// Above this many steps a second, sliding cells would only blur.
const FASTEST_SLIDE = 4;

function tapesPanel(net, decoder, player) {
  const [area, strips] = [byId("tapes"), document.querySelectorAll(".strip")];
  const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
  // The `stacks` that are shown are missing if they do not decode. They hold symbols from place `first` to `last`.
  let stacks, first, last;
  // `offset` is the place in the middle, and `inView` cells can be read on each side of it.
  let [offset, inView, cellWidth] = [0, 1, 1];

  /** The symbols that are drawn of one tape of these stacks. */
  function inReach(stacks, tape) {
    const symbolAt = (place) => (place < 0 ? stacks[2 * tape][-1 - place] : stacks[2 * tape + 1][place]);
    return Array.from({ length: 2 * REACH + 1 }, (_, at) => symbolAt(offset - REACH + at) ?? decoder.blank);
  }

  /** Draws the tapes with this place in the middle, or the nearest that holds anything. */
  function panTo(place) {
    offset = Math.max(first, Math.min(place, last));
    area.style.setProperty("--offset", offset);
    byId("pan-left").classList.toggle("needed", first < offset - inView);
    byId("pan-right").classList.toggle("needed", last > offset + inView);
    byId("to-head").hidden = !offset;
    strips.forEach((strip, tape) => {
      const [symbols, head] = [stacks ? inReach(stacks, tape) : Array(2 * REACH + 1).fill("?"), REACH - offset];
      const cells = symbols.map(glyph).map((text, at) => {
        const blank = !stacks || symbols[at] === decoder.blank ? " blank" : "";
        return [`cell ${at < head ? "left" : "right"}${blank}${text.length > 3 ? " spelled" : ""}`, text];
      });
      fill(strip, cells, ["span"]);
      strip.closest(".tape").ariaLabel = symbols.map((symbol, at) => (at === head ? `[${symbol}]` : symbol)).join("");
    });
  }

  /** No neuron says where the head is, so a strip slides only if a single move explains the two tapes. */
  function slide(strip, before, after) {
    const differences = (move) => after.filter((symbol, at) => symbol !== (before[at + move] ?? symbol)).length;
    const [best, second] = [-1, 0, 1].sort((one, other) => differences(one) - differences(other));
    if (!best || differences(best) > 1 || differences(best) === differences(second)) return;
    const from = `translateX(${(100 * best) / after.length}%)`;
    strip.animate({ transform: [from, "none"] }, { duration: 180, easing: "ease-out" });
  }

  onClick("pan-left", () => panTo(offset - 2 * inView));
  onClick("pan-right", () => panTo(offset + 2 * inView));
  onClick("to-head", () => panTo(0));
  followSideways(area, () => cellWidth, (cells) => panTo(offset + cells));
  new ResizeObserver(([{ target }]) => {
    cellWidth = strips[0].firstChild.getBoundingClientRect().width;
    const clear = target.clientWidth / 2 - byId("pan-left").offsetWidth;
    inView = Math.max(1, Math.min(Math.floor(clear / cellWidth - 0.5), REACH));
    panTo(offset);
  }).observe(strips[0].parentElement);

  return ({ moment: { tick, snapshot, stepsBegun }, configuration, overdue }, earlier) => {
    write(byId("tapes-note"), snapshot.tick === tick ? "" : `as at tick ${withCommas(snapshot.tick)}`);
    area.classList.toggle("overdue", overdue);
    if (configuration === earlier?.configuration) return;
    const before = stacks;
    stacks = configuration.stacks?.slice(0, 2 * strips.length);
    const depths = (stacks ?? []).map((stack) => decoder.trimmed(stack).length);
    const deepest = (side, least) => Math.max(least, ...depths.filter((_, stack) => stack % 2 === side));
    [first, last] = [-deepest(0, 0), deepest(1, 1) - 1];
    panTo(offset);
    const isSlow = !player.playing || player.speed <= FASTEST_SLIDE * net.pace.perStep;
    const isOneStep = before && stacks && Math.abs(stepsBegun - earlier.moment.stepsBegun) === 1;
    if (!isSlow || !isOneStep || reducedMotion.matches) return;
    strips.forEach((strip, tape) => slide(strip, inReach(before, tape), inReach(stacks, tape)));
  };
}

/** Calls `pan` with the whole cells by which a drag or a wheel moves sideways. A plain wheel scrolls the page. */
function followSideways(area, cellWidth, pan) {
  // `rest` is the part of a cell that has not been panned yet.
  let [rest, lastX] = [0, 0];
  function move(pixels) {
    const cells = Math.round((rest += pixels / cellWidth()));
    rest -= cells;
    if (cells) pan(cells);
  }
  area.addEventListener("pointerdown", ({ target, button, pointerId, clientX }) => {
    [rest, lastX] = [0, clientX];
    if (!button && !target.matches("button")) area.setPointerCapture(pointerId);
  });
  area.addEventListener("pointermove", ({ pointerId, clientX, isPrimary }) => {
    if (!isPrimary || !area.hasPointerCapture(pointerId)) return;
    move(lastX - clientX);
    lastX = clientX;
  });
  area.addEventListener("wheel", (event) => {
    const pixels = Math.abs(event.deltaX) > Math.abs(event.deltaY) ? event.deltaX : event.shiftKey * event.deltaY;
    if (pixels) event.preventDefault();
    move(pixels);
  });
}
