// SHA-256 (FIPS 180-4), for proofs of work only: plain HTTP pages have no `crypto.subtle`.

/** @type {number[]} */
const PRIMES = [];
for (let n = 2; PRIMES.length < 64; n++) if (PRIMES.every((prime) => n % prime)) PRIMES.push(n);

/** @type {(root: number) => number} The standard's constants are the first 32 bits of these fractions. */
const fraction = (root) => (root % 1) * 2 ** 32;
const INITIAL = Int32Array.from(PRIMES.slice(0, 8), (prime) => fraction(Math.sqrt(prime)));
const ROUNDS = Int32Array.from(PRIMES, (prime) => fraction(Math.cbrt(prime)));

const BLOCK = 64;
/** The end mark's byte, and eight for the length. */
const PADDING = 9;
const MOST_DIGITS = 16;

/**
 * Hashes `prefix` followed by a number in decimal. Its buffers are made once, since it runs a million times.
 * @param {string} prefix
 * @returns {(number: number) => number} the first 32 bits of the hash
 */
export function numberHasher(prefix) {
  const start = new TextEncoder().encode(prefix);
  const bytes = new Uint8Array(paddedLength(start.length + MOST_DIGITS));
  const view = new DataView(bytes.buffer);
  const state = new Int32Array(8);
  const words = new Int32Array(64);
  bytes.set(start);

  return (number) => {
    let length = start.length + 1;
    for (let power = 10; power <= number; power *= 10) length++;
    for (let at = length - 1, rest = number; at >= start.length; at--, rest = Math.floor(rest / 10)) {
      bytes[at] = 0x30 + (rest % 10);
    }
    const end = paddedLength(length);
    bytes[length] = 0x80;
    for (let at = length + 1; at < end - 4; at++) bytes[at] = 0;
    view.setUint32(end - 4, 8 * length);

    for (let i = 0; i < 8; i++) state[i] = INITIAL[i];
    for (let block = 0; block < end; block += BLOCK) {
      for (let i = 0; i < 16; i++) words[i] = view.getInt32(block + 4 * i);
      compress(state, words);
    }
    return state[0] >>> 0;
  };
}

/** @type {(length: number) => number} */
const paddedLength = (length) => Math.ceil((length + PADDING) / BLOCK) * BLOCK;

/** @type {(word: number, bits: number) => number} */
const rotate = (word, bits) => (word >>> bits) | (word << (32 - bits));

/**
 * @param {Int32Array} state
 * @param {Int32Array} words the block in its first 16, and room for the rest
 */
function compress(state, words) {
  for (let i = 16; i < 64; i++) {
    const far = words[i - 15];
    const near = words[i - 2];
    const farMix = rotate(far, 7) ^ rotate(far, 18) ^ (far >>> 3);
    const nearMix = rotate(near, 17) ^ rotate(near, 19) ^ (near >>> 10);
    words[i] = words[i - 16] + farMix + words[i - 7] + nearMix;
  }
  let a = state[0];
  let b = state[1];
  let c = state[2];
  let d = state[3];
  let e = state[4];
  let f = state[5];
  let g = state[6];
  let h = state[7];
  for (let i = 0; i < 64; i++) {
    const choice = (e & f) ^ (~e & g);
    const majority = (a & b) ^ (a & c) ^ (b & c);
    const first = (h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + choice + ROUNDS[i] + words[i]) | 0;
    const second = ((rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + majority) | 0;
    h = g;
    g = f;
    f = e;
    e = (d + first) | 0;
    d = c;
    c = b;
    b = a;
    a = (first + second) | 0;
  }
  state[0] += a;
  state[1] += b;
  state[2] += c;
  state[3] += d;
  state[4] += e;
  state[5] += f;
  state[6] += g;
  state[7] += h;
}
