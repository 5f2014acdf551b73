// What a person has just chosen, shown at once while it is on its way to the server.
import { attempt } from "../ui/feedback.js";

/** The stream reports a vote within a second of storing it. */
const CONFIRMED_AFTER_MS = 1_500;

/** @template T */
export class Intents {
  /** @type {Map<string, T>} */
  #wanted = new Map();
  /** @type {Set<string>} */
  #sending = new Set();
  #send;
  #redraw;

  /**
   * @param {(id: string, value: T) => Promise<unknown>} send
   * @param {() => void} redraw
   */
  constructor(send, redraw) {
    this.#send = send;
    this.#redraw = redraw;
  }

  /** @param {string} id */
  get(id) {
    return this.#wanted.get(id);
  }

  /**
   * Sends one request at a time for each id, so that quick changes of mind can't arrive out of order.
   * @param {string} id
   * @param {T} value
   */
  async set(id, value) {
    this.#wanted.set(id, value);
    this.#redraw();
    if (this.#sending.has(id)) return;
    this.#sending.add(id);
    let sent = value;
    let stored = await attempt(this.#send(id, sent));
    while (this.#wanted.get(id) !== sent) {
      sent = /** @type {T} */ (this.#wanted.get(id));
      stored = await attempt(this.#send(id, sent));
    }
    this.#sending.delete(id);
    const settle = () => {
      if (this.#wanted.get(id) === sent) this.#wanted.delete(id);
      this.#redraw();
    };
    setTimeout(settle, stored ? CONFIRMED_AFTER_MS : 0);
  }
}
