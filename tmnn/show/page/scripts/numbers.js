// Exact arithmetic. A fraction is a pair of BigInts, [numerator, denominator], and need not be in lowest
// terms: a greatest common divisor takes quadratic time on a deep stack.

function fromHex(text) {
  return text.startsWith("-") ? -BigInt(`0x${text.slice(1)}`) : BigInt(`0x${text}`);
}

function abs(number) {
  return number < 0n ? -number : number;
}

function gcd(a, b) {
  while (b) [a, b] = [b, a % b];
  return abs(a);
}

function lcm(a, b) {
  return a % b ? (a / gcd(a, b)) * b : a;
}

function bitLength(number) {
  const hex = number.toString(16);
  return 4 * hex.length + 28 - Math.clz32(parseInt(hex[0], 16));
}

/** How often 2 divides a number that is not 0. */
function twos(number) {
  return BigInt(bitLength(number & -number) - 1);
}

function oddPart(number) {
  return number >> twos(number);
}

/** In lowest terms, or null if that would be slow. Only an edited net has such a number. */
function lowestTerms([numerator, denominator]) {
  if (!numerator) return [0n, 1n];
  const odd = oddPart(denominator);
  if (odd >> 1024n) return null;
  const shift = twos(numerator | denominator);
  const common = gcd(numerator, odd);
  return [(numerator >> shift) / common, (denominator >> shift) / common];
}

/** As [m, e], for about m × 2^e. Floats only ever place or label a thing, and never feed the net. */
function roughly([numerator, denominator]) {
  const [above, below] = [abs(numerator), denominator].map((n) => Math.max(0, bitLength(n) - 60));
  return [Number(numerator >> BigInt(above)) / Number(denominator >> BigInt(below)), above - below];
}

function toFloat(fraction) {
  const [mantissa, exponent] = roughly(fraction);
  return mantissa * 2 ** exponent;
}

/** The digits after the point, or null if they never end or the value is outside [0, 1). */
function expansion([numerator, denominator], base) {
  if (numerator < 0n || numerator >= denominator) return null;
  if (!numerator) return [];
  if (base & (base - 1)) {
    const most = bitLength(denominator);
    const digits = leadingDigits([numerator, denominator], base, most + 1);
    return digits.length > most ? null : digits;
  }
  const odd = oddPart(denominator);
  if (numerator % odd) return null;
  const bits = (numerator / odd).toString(2).padStart(Number(twos(denominator)), "0");
  const [size, last, digits] = [Math.log2(base), bits.lastIndexOf("1"), []];
  for (let at = 0; at <= last; at += size) {
    let digit = 0;
    for (let bit = at; bit < at + size; bit++) digit = 2 * digit + (bits[bit] === "1");
    digits.push(digit);
  }
  return digits;
}

function leadingDigits([numerator, denominator], base, most) {
  const digits = [];
  while (numerator && digits.length < most) {
    numerator *= BigInt(base);
    digits.push(Number(numerator / denominator));
    numerator %= denominator;
  }
  return digits;
}

/** The digits read as an integer. */
function wholeNumber(digits, base) {
  if (digits.length < 2) return BigInt(digits[0] ?? 0);
  const half = digits.length >> 1;
  const [high, low] = [digits.slice(0, -half), digits.slice(-half)];
  return wholeNumber(high, base) * BigInt(base) ** BigInt(half) + wholeNumber(low, base);
}
