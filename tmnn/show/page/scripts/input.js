// The form that takes an input: what it objects to, and whether what it holds is what is running.

class InputForm {
  #fields = [byId("word"), byId("head")];
  #running;
  #headWasSet = false;

  /** `onLoad` is given the stacks of a new run, and `onEdit` is called when the form has changed. */
  constructor(net, decoder, { onLoad, onEdit }) {
    Object.assign(this, { net, decoder, onLoad, onEdit });
    this.given = net.loaded.map((stack) => [...stack]);
    const [[left, right], [word, head]] = [this.given, this.#fields];
    word.value = [...left].reverse().concat(right).join("");
    head.value = left.length;
    head.parentElement.hidden = !left.length;
    // A machine's own `head:` goes with its own word. A place that the reader has set stays.
    word.addEventListener("input", () => this.#headWasSet || (head.value = net.typedHead));
    head.addEventListener("input", () => (this.#headWasSet = true));
    this.#running = this.#values();
    const form = byId("input");
    form.addEventListener("input", () => this.#edited());
    form.addEventListener("keydown", ({ key }) => key === "Escape" && this.#restore());
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (this.#load()) byId("play").focus();
    });
  }

  get isEdited() {
    return this.#values().some((value, at) => value !== this.#running[at]);
  }

  /** Loads what has been typed, if anything has. False if that is refused. */
  commit() {
    return !this.isEdited || this.#load();
  }

  #values() {
    return this.#fields.map(({ value }) => value);
  }

  #edited(field = null, objection = "") {
    write(byId("objection"), objection);
    for (const one of this.#fields) one.ariaInvalid = one === field;
    this.onEdit();
  }

  #restore() {
    this.#fields.forEach((field, at) => (field.value = this.#running[at]));
    this.#headWasSet = false;
    this.#edited();
  }

  #load() {
    const [word, headField] = this.#fields;
    const symbols = [...word.value.normalize("NFC")];
    const head = headField.valueAsNumber || 0;
    const objections = [
      [headField, !headField.validity.valid && "The head's place is a whole number, from 0."],
      [word, this.#objection(symbols, head)],
    ];
    const [field, objection] = objections.find(([, text]) => text) ?? [null, ""];
    this.#edited(field, objection);
    if (objection) return false;
    this.#running = this.#values();
    while (symbols.length < head) symbols.push(this.decoder.blank);
    this.onLoad([symbols.slice(0, head).reverse(), symbols.slice(head), ...this.given.slice(2)]);
    return true;
  }

  /** Why this cannot be loaded, or "". */
  #objection(symbols, head) {
    const { net, decoder } = this;
    if (Math.max(symbols.length, head) > net.mostSymbols) {
      return `The page takes up to ${withCommas(net.mostSymbols)} symbols.`;
    }
    if (net.whyNoBlank && symbols.includes(decoder.blank)) {
      return `“${glyph(decoder.blank)}” cannot be in a word: ${net.whyNoBlank}.`;
    }
    const known = new Set(decoder.alphabet);
    const at = symbols.findIndex((symbol) => !known.has(symbol));
    if (at >= 0) {
      // The escapes keep right-to-left symbols from reordering the sentence.
      const named = `“\u2068${glyph(symbols[at])}\u2069” (${codePoint(symbols[at])})`;
      const listed = net.typeable.slice(0, 40).map(glyph).join(" ") + (net.typeable.length > 40 ? " …" : "");
      return `${named}, at position ${at + 1}, is not in the alphabet: \u202d${listed}\u202c`;
    }
    if (net.bits && (symbols.includes(decoder.blank) || head > symbols.length)) {
      return "These stacks hold bits: give only 0 and 1, and keep the head within them.";
    }
    const unloadable = [head > 0, symbols.length > head].some(
      (filled, stack) => filled && !net.stacks[stack].length,
    );
    return unloadable && !net.lines ? "The net has no neuron for this stack, so it must start empty." : "";
  }
}
