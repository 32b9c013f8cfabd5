// How far from the heads the tapes are being looked at, and the ways to change that.

class Panning {
  /** The place of the cell in the middle. The head is at 0. */
  offset = 0;
  #extent = [0, 0];
  #cellWidth = 1;
  /** So many cells can be read on each side of the middle one. */
  #inView = 1;

  /** `cell` and its `frame` are there to be measured. `onPan` is called when the offset changes. */
  constructor(frame, cell, onPan) {
    this.onPan = onPan;
    byId("pan-left").addEventListener("click", () => this.byPage(-1));
    byId("pan-right").addEventListener("click", () => this.byPage(1));
    byId("to-head").addEventListener("click", () => this.to(0));
    this.#followDrags(byId("tapes"));
    this.#followWheel(byId("tapes"));
    new ResizeObserver(() => {
      this.#cellWidth = cell.getBoundingClientRect().width;
      const clear = frame.clientWidth / 2 - byId("pan-left").offsetWidth;
      const drawn = cell.parentElement.children.length >> 1;
      this.#inView = Math.max(1, Math.min(Math.floor(clear / this.#cellWidth - 0.5), drawn));
      this.#place(this.offset);
    }).observe(frame);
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
    let owed = 0;
    const turn = (event) => {
      const { deltaX, deltaY, shiftKey } = event;
      const pixels = Math.abs(deltaX) > Math.abs(deltaY) ? deltaX : shiftKey ? deltaY : 0;
      if (!pixels) return;
      event.preventDefault();
      owed += pixels / this.#cellWidth;
      this.to(this.offset + Math.trunc(owed));
      owed %= 1;
    };
    area.addEventListener("wheel", turn, { passive: false });
  }
}
