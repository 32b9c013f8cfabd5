// Exact arithmetic. A fraction is a pair of BigInts, [numerator, denominator], and need not be in lowest
// terms: a greatest common divisor takes quadratic time on a deep stack.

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

/** The highest power of 2 that divides a number that is not 0. */
function evenPart(number) {
  return number & -number;
}

function isPowerOfTwo(number) {
  return evenPart(number) === number;
}

/** The same fraction in lowest terms, unless that would be slow. Only an edited net has such a number. */
function lowestTerms([numerator, denominator]) {
  if (!numerator) return [0n, 1n];
  const odd = denominator / evenPart(denominator);
  const common = evenPart(numerator | denominator) * (odd >> 1024n ? 1n : gcd(numerator, odd));
  return [numerator / common, denominator / common];
}

/** The digits after the point, or null if they never end or the value is outside [0, 1). */
function expansion([numerator, denominator], base) {
  if (numerator < 0n || numerator >= denominator) return null;
  if (!isPowerOfTwo(base)) {
    // Digits that end at all do so within as many places as the denominator has bits.
    const most = bitLength(denominator);
    const digits = leadingDigits([numerator, denominator], base, most + 1);
    return digits.length > most ? null : digits;
  }
  // Where the base is a power of 2, each digit is `size` bits. Reading those takes only linear time.
  const odd = denominator / evenPart(denominator);
  if (numerator % odd) return null;
  const bits = (numerator / odd).toString(2).padStart(bitLength(evenPart(denominator)) - 1, "0");
  const [size, last, digits] = [Math.log2(base), bits.lastIndexOf("1"), []];
  for (let at = 0; at <= last; at += size) digits.push(parseInt(bits.slice(at, at + size).padEnd(size, "0"), 2));
  return digits;
}

/** The first digits after the point, by long division. They are fewer than `most` if they end before that. */
function leadingDigits([numerator, denominator], base, most) {
  const digits = [];
  while (numerator && digits.length < most) {
    numerator *= BigInt(base);
    digits.push(Number(numerator / denominator));
    numerator %= denominator;
  }
  return digits;
}
