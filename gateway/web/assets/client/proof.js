// The proof of work that a server asks of an address from which too many wrong guesses came.
/** @import { Challenge } from "./types.js" */
import { numberHasher } from "./sha256.js";

/** A few milliseconds of a phone's time. */
const HASHES_PER_TURN = 4_096;
/** More than this would outlast the challenge's two minutes on a phone. */
const MOST_HASHES = 2 ** 26;

/** @type {(challenge: Challenge) => boolean} */
export const isFeasible = ({ bits, count }) => count * 2 ** bits <= MOST_HASHES;

/**
 * @param {Challenge} challenge
 * @param {AbortSignal} [signal]
 * @returns {Promise<string>} the value for `Plenum-Proof`
 */
export async function solve({ token, bits, count }, signal) {
  const hash = numberHasher(`${token}:`);
  /** @type {number[]} */
  const found = [];
  for (let first = 0; found.length < count; first += HASHES_PER_TURN) {
    await nextTurn();
    signal?.throwIfAborted();
    for (let number = first; number < first + HASHES_PER_TURN; number++) {
      if (Math.clz32(hash(number)) >= bits) found.push(number);
    }
  }
  return `${token}:${found.slice(0, count).join(",")}`;
}

/**
 * Lets the page draw and take input. A timer would wait 4 ms each time, and a second in a hidden tab.
 * @returns {Promise<void>}
 */
function nextTurn() {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(null);
  });
}
