// Many streams on one WebSocket. It notices a dead connection, and leaves redialling to the streams.
/** @import { ClientFrame, Environment, ServerFrame, Subscriber, Subscription, Transport } from "./types.js" */
import { asError, PlenumError } from "./http.js";

const MOST_STREAMS = 100;
const ANSWER_WITHIN_MS = 8_000;
const PING_AFTER_MS = 15_000;

/** @type {(env: Environment, Socket: new (url: string) => WebSocket) => Transport} */
export function socketTransport(env, Socket) {
  const url = new URL("v1/ws", env.url).href.replace(/^http/, "ws");
  /** @type {Connection[]} */
  let connections = [];
  return {
    name: "websocket",
    open(subscriber) {
      connections = connections.filter((connection) => !connection.closed);
      let connection = connections.find((candidate) => candidate.hasRoomFor(subscriber));
      if (!connection) connections.push((connection = new Connection(env, () => new Socket(url))));
      return connection.subscribe(subscriber);
    },
  };
}

/** @typedef {{ ref: string, subscriber: Subscriber, stream?: string, closed?: boolean }} Entry */

class Connection {
  closed = false;
  #env;
  /** @type {WebSocket | undefined} */
  #socket;
  /** @type {Set<Entry>} */
  #entries = new Set();
  #refs = 0;
  #cancelTimer = () => {};

  /**
   * @param {Environment} env
   * @param {() => WebSocket} dial
   */
  constructor(env, dial) {
    this.#env = env;
    try {
      this.#socket = dial();
    } catch {
      this.#after(0, () => this.#drop()); // Some policies make the constructor throw.
      return;
    }
    this.#socket.onopen = () => this.#entries.forEach((entry) => this.#request(entry));
    this.#socket.onmessage = ({ data }) => this.#receive(data);
    this.#socket.onclose = this.#socket.onerror = () => this.#drop();
    this.#after(ANSWER_WITHIN_MS, () => this.#drop());
  }

  /**
   * A second subscription to a session could replace the first, so it goes on another socket.
   * @param {Subscriber} subscriber
   */
  hasRoomFor({ sessionId }) {
    return this.#entries.size < MOST_STREAMS && !this.#find((entry) => entry.subscriber.sessionId === sessionId);
  }

  /** @type {(subscriber: Subscriber) => Subscription} */
  subscribe = (subscriber) => {
    /** @type {Entry} */
    const entry = { ref: String(++this.#refs), subscriber };
    this.#entries.add(entry);
    this.#request(entry);
    return { close: () => this.#unsubscribe(entry), check: () => this.#ping() };
  };

  /** @param {Entry} entry */
  #request({ ref, subscriber: { token, after } }) {
    this.#send({ type: "subscribe", token, after, ref });
  }

  /**
   * An entry stays until the server has named its stream, because only then can it be cancelled.
   * @param {Entry} entry
   */
  #unsubscribe(entry) {
    entry.closed = true;
    if (entry.stream && this.#entries.delete(entry)) this.#send({ type: "unsubscribe", stream: entry.stream });
    if (!this.#find(({ closed }) => !closed)) this.#drop();
  }

  /** @param {string} data */
  #receive(data) {
    if (this.closed) return;
    this.#after(PING_AFTER_MS, () => this.#ping());
    /** @type {ServerFrame} */
    let frame;
    try {
      frame = JSON.parse(data);
    } catch {
      return this.#drop();
    }
    const { ref, stream } = /** @type {{ ref?: string, stream?: string }} */ (frame);
    const entry = this.#find((entry) => (ref ? entry.ref === ref : !!stream && entry.stream === stream));
    if (!entry) return;
    if (frame.type === "subscribed") {
      entry.stream = stream;
      if (entry.closed) this.#unsubscribe(entry);
    } else if (frame.type === "snapshot" || frame.type === "events") {
      entry.subscriber.update(frame);
    } else if (frame.type === "error") {
      this.#entries.delete(entry);
      if (!entry.closed) entry.subscriber.lost(new PlenumError(frame.code, frame.detail, { retry: frame.retry }));
    }
  }

  #ping() {
    if (this.#send({ type: "ping" })) this.#after(ANSWER_WITHIN_MS, () => this.#drop());
  }

  #drop() {
    if (this.closed) return;
    this.closed = true;
    this.#cancelTimer();
    this.#socket?.close();
    for (const entry of this.#entries) if (!entry.closed) entry.subscriber.lost(asError());
  }

  /** @param {ClientFrame} frame */
  #send(frame) {
    const open = !this.closed && this.#socket?.readyState === 1;
    if (open) this.#socket?.send(JSON.stringify(frame));
    return open;
  }

  /** @param {(entry: Entry) => boolean} matches */
  #find(matches) {
    for (const entry of this.#entries) if (matches(entry)) return entry;
  }

  /**
   * @param {number} ms
   * @param {() => void} task
   */
  #after(ms, task) {
    this.#cancelTimer();
    this.#cancelTimer = this.#env.schedule(task, ms);
  }
}
