// Making elements, and writing symbols and numbers. What a user wrote only ever becomes a text node.

const LONGEST_DENOMINATOR = 10n ** 7n;

function byId(id) {
  return document.getElementById(id);
}

function element(tag, className = "", ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function onClick(id, action) {
  byId(id).addEventListener("click", action);
}

/** Leaves an element alone if it has this text already, which spares a layout and a screen reader. */
function write(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * Gives a parent a child for each item, keeping those that it has: new elements are slow to lay out. An item is
 * the child's class and then its texts. `tags` are those of the child and of the parts that hold the texts.
 */
function fill(parent, items, [tag, ...parts]) {
  while (parent.children.length > items.length) parent.lastChild.remove();
  items.forEach(([className, ...texts], place) => {
    const child = parent.children[place] ?? parent.appendChild(element(tag, "", ...parts.map((part) => element(part))));
    if (child.className !== className) child.className = className;
    texts.forEach((text, at) => write(child.children[at] ?? child, text));
  });
}

function withCommas(count) {
  return count.toLocaleString("en-US");
}

function counted(count, noun) {
  return `${withCommas(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function codePoint(symbol) {
  return `U+${symbol.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
}

/** A symbol so that it can be seen. */
function glyph(symbol) {
  if (symbol === " ") return "␣";
  if (/\p{M}/u.test(symbol)) return `◌${symbol}`;
  return /[\p{Cc}\p{Cf}\p{Z}]/u.test(symbol) ? codePoint(symbol) : symbol;
}

/** A fraction if it is brief, or else marked as rounded. Floats only ever label a thing, and never feed the net. */
function short(fraction) {
  const [numerator, denominator] = lowestTerms(fraction);
  const [sign, size] = [numerator < 0n ? "−" : "", abs(numerator)];
  if (size < LONGEST_DENOMINATOR && denominator < LONGEST_DENOMINATOR) {
    return `${sign}${size}${denominator === 1n ? "" : `/${denominator}`}`;
  }
  // The value may be beyond the range of a float, so it is taken as `mantissa` / 2^`shift`.
  const shift = 64 + bitLength(denominator) - bitLength(size);
  const mantissa = Number((size << BigInt(shift)) / denominator);
  const log = Math.log10(mantissa) - shift * Math.log10(2);
  if (Math.abs(log) < 5) return `≈${sign}${(mantissa / 2 ** shift).toPrecision(7)}`;
  return `≈${sign}${(10 ** (log - Math.floor(log))).toFixed(3)}e${Math.floor(log)}`;
}

/** A long integer keeps its two ends, or is given by its length. */
function abridged(number) {
  if (number >> 4096n) return `(${withCommas(bitLength(number))} bits)`;
  const digits = String(number);
  return digits.length <= 13 ? digits : `${digits.slice(0, 5)}…${digits.slice(-5)}`;
}
