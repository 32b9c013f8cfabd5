// A list of rules or instructions that scrolls, and says which part of it is in view. All rows are equally
// high, so of a long list only those in view need to exist.

const MOST_ROWS = 40;
// This is in units of the type's size.
const ROW_HEIGHT = 1.85;

class Listing {
  #box = byId("listing");
  #body = byId("listing-rows");
  #length = 0;
  #current;
  #textsOf;
  #rowHeight = 1;

  /** The rows are `noun`, numbered from `origin`. The type is made small enough for so many `letters`. */
  constructor({ noun, origin, letters }) {
    Object.assign(this, { noun, origin });
    this.#box.style.setProperty("--letters", letters);
    this.#box.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#measure()).observe(this.#box.parentElement);
  }

  /** Marks the current row, if there is one, and brings it into view. */
  show(length, current, textsOf) {
    const [resized, moved] = [length !== this.#length, current !== this.#current];
    [this.#length, this.#current, this.#textsOf] = [length, current, textsOf];
    if (resized) return this.#measure();
    if (moved) this.#centre();
    this.#draw();
  }

  #measure() {
    this.#rowHeight = Math.round(ROW_HEIGHT * parseFloat(getComputedStyle(this.#body).fontSize));
    this.#box.style.setProperty("--row", `${this.#rowHeight}px`);
    this.#box.style.setProperty("--rows", this.#length);
    this.#centre();
    this.#draw();
  }

  #centre() {
    if (this.#current === undefined) return;
    this.#box.scrollTop = (this.#current + 0.5) * this.#rowHeight - this.#box.clientHeight / 2;
  }

  #draw() {
    const { scrollTop, clientHeight } = this.#box;
    const [top, bottom] = [scrollTop, scrollTop + clientHeight].map((edge) => edge / this.#rowHeight);
    const within = (row) => Math.max(0, Math.min(row, this.#length));
    const [first, end] = [Math.round(top), Math.round(bottom)].map(within);
    const range = [first, end - 1].map((place) => grouped(this.origin + place)).join("–");
    const part = `${this.noun} ${range} of ${grouped(this.#length)}`;
    write(byId("listing-note"), end - first < this.#length ? part : "");
    if (this.#length <= MOST_ROWS) this.#drawRows(0, this.#length);
    else this.#drawRows(within(first - 2), within(end + 2));
  }

  #drawRows(first, end) {
    const places = Array.from({ length: end - first }, (_, at) => first + at);
    const make = () => element("tr", "", ...this.#textsOf(first).map(() => element("td")));
    fill(this.#body, places, make, (row, place) => {
      this.#textsOf(place).forEach((text, at) => write(row.cells[at], text));
      row.ariaCurrent = place === this.#current ? "true" : null;
    });
    this.#body.parentElement.style.top = `${first * this.#rowHeight}px`;
  }
}
