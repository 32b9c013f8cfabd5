// The form that takes an input: what it objects to, and whether what it holds is what is running.

/** Gives `isEdited`, and `commit`, which loads what has been typed if anything has, and is false if that is refused. */
function inputForm(net, decoder, player) {
  const [form, wordField, headField] = ["input", "word", "head"].map(byId);
  const [left, right, ...otherStacks] = net.loaded.map((stack) => [...stack]);
  const isEdited = () => [wordField, headField].some(({ value, defaultValue }) => value !== defaultValue);
  // A field's default value is that of the run that is shown, so resetting the form goes back to that.
  const remember = () => [wordField, headField].forEach((field) => (field.defaultValue = field.value));
  wordField.value = left.toReversed().concat(right).join("");
  headField.value = left.length;
  remember();
  headField.parentElement.hidden = !left.length;
  // A machine's own `head:` goes with its own word. A place that the reader has set stays.
  let headWasSet = false;
  form.addEventListener("input", ({ target }) => {
    headWasSet ||= target === headField;
    if (!headWasSet) headField.value = net.typedHead;
    showObjection(null, "");
  });
  form.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    form.reset();
    headWasSet = false;
    showObjection(null, "");
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (load()) byId("play").focus();
  });

  /** Shows an objection to a field, or with neither takes the last one back. */
  function showObjection(field, objection) {
    write(byId("objection"), objection);
    for (const one of [wordField, headField]) one.ariaInvalid = one === field;
    player.pause();
  }

  function load() {
    const [symbols, head] = [[...wordField.value.normalize("NFC")], headField.valueAsNumber || 0];
    const isPlace = headField.validity.valid;
    const objection = isPlace ? objectionTo(symbols, head) : "The head's place is a whole number, from 0.";
    showObjection(objection && (isPlace ? wordField : headField), objection);
    if (objection) return false;
    remember();
    while (symbols.length < head) symbols.push(decoder.blank);
    player.load([symbols.slice(0, head).reverse(), symbols.slice(head), ...otherStacks]);
    byId("to-head").click();
    return true;
  }

  /** Why this word cannot be loaded with the head at this place, or "". */
  function objectionTo(symbols, head) {
    const { mostSymbols, whyNoBlank, typeable } = net;
    const hasBlank = symbols.includes(decoder.blank);
    if (Math.max(symbols.length, head) > mostSymbols) return `The page takes up to ${withCommas(mostSymbols)} symbols.`;
    if (whyNoBlank && hasBlank) return `“${glyph(decoder.blank)}” cannot be in a word: ${whyNoBlank}.`;
    const at = symbols.findIndex((symbol) => !decoder.codes[0].has(symbol));
    if (at >= 0) {
      // The escapes keep right-to-left symbols from reordering the sentence.
      const named = `“\u2068${glyph(symbols[at])}\u2069” (${codePoint(symbols[at])})`;
      const listed = typeable.slice(0, 40).map(glyph).join(" ") + (typeable.length > 40 ? " …" : "");
      return `${named}, at position ${at + 1}, is not in the alphabet: \u202d${listed}\u202c`;
    }
    if (net.bits && (hasBlank || head > symbols.length)) {
      return "These stacks hold bits: give only 0 and 1, and keep the head within them.";
    }
    const unloadable = [head > 0, symbols.length > head].some((filled, stack) => filled && !net.stacks[stack].length);
    return unloadable && !net.lines ? "The net has no neuron for this stack, so it must start empty." : "";
  }

  return { isEdited, commit: () => !isEdited() || load() };
}
