// When to try again.
/** @import { Environment } from "./types.js" */

const FIRST_MS = 500;
const LONGEST_MS = 15_000;

/**
 * Doubles with each failure. Half of it is random, so that a hall full of phones does not return in step.
 * @param {Environment} env
 * @param {number} failures how many came before this one
 * @param {number} atLeastMs the server's `Retry-After`
 */
export function backoff(env, failures, atLeastMs) {
  const ceiling = Math.min(FIRST_MS * 2 ** failures, LONGEST_MS);
  return Math.max(atLeastMs, ceiling / 2) + (env.random() * ceiling) / 2;
}

/** One timer for all the streams that wait to reconnect, so that a hundred streams dial once. */
export class Redialer {
  failures = 0;
  #env;
  /** @type {Set<() => void>} */
  #waiting = new Set();
  #cancel = () => {};

  /** @param {Environment} env */
  constructor(env) {
    this.#env = env;
  }

  /**
   * @param {() => void} dial
   * @param {number} atLeastMs
   * @returns {() => void} gives up waiting
   */
  wait(dial, atLeastMs) {
    if (this.#waiting.size === 0) {
      this.#cancel = this.#env.schedule(() => this.#dialAll(), backoff(this.#env, this.failures++, atLeastMs));
    }
    this.#waiting.add(dial);
    return () => {
      if (this.#waiting.delete(dial) && this.#waiting.size === 0) this.#cancel();
    };
  }

  #dialAll() {
    const dials = [...this.#waiting];
    this.#waiting.clear();
    for (const dial of dials) dial();
  }
}
