// One session, kept up to date: picks a transport, resumes from its cursor, and folds what arrives.
/** @import { Redialer } from "./backoff.js" */
/** @import { PlenumError } from "./http.js" */
/** @import { SessionClient } from "./session.js" */
/** @import { Environment, Event, Question, QuestionQuery, Subscription, Transport, Update } from "./types.js" */
import { LiveState } from "./state.js";

/** @typedef {{ env: Environment, transports: Transport[], redialer: Redialer }} Network */
/** @typedef {{ events: Event[], snapshot: boolean }} Change */

const STABLE_AFTER_MS = 10_000;
const TRUSTED_FOR_FAILURES = 3;
const LEAVE_POLLING_AFTER_MS = 60_000;

export class Stream {
  /** @type {"connecting" | "live" | "offline" | "closed"} */
  status = "connecting";
  /** @type {LiveState | undefined} Set by the first snapshot. */
  state;
  /** @type {PlenumError | undefined} Why the server ended the stream for good. */
  error;
  /** @type {Transport["name"] | undefined} The transport that last worked. */
  transport;
  /** @type {string | undefined} */
  cursor;

  #network;
  #session;
  /** @type {Set<(change: Change) => void>} */
  #listeners = new Set();
  /** @type {Subscription | undefined} */
  #subscription;
  #cancelTimer = () => {};

  /**
   * @param {Network} network
   * @param {SessionClient} session
   */
  constructor(network, session) {
    this.#network = network;
    this.#session = session;
    this.#connect(0);
  }

  /**
   * Calls `listener` after each frame, and each change of status.
   * @param {(change: Change) => void} listener
   * @returns {() => void} stops it
   */
  listen(listener) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Checks the connection now. Call it when the device wakes or changes network. */
  wake() {
    if (this.#subscription?.check) this.#subscription.check();
    else if (this.status !== "closed") this.#connect(0);
  }

  /**
   * Closes it because the server has refused its token for good.
   * @param {PlenumError} error
   */
  refuse(error) {
    this.error = error;
    this.close();
  }

  close() {
    this.#disconnect();
    this.status = "closed";
    this.#notify();
  }

  /**
   * Adds a page of questions from beyond the snapshot's bounds. They stay live until the next snapshot.
   * @param {QuestionQuery} query
   * @returns {Promise<string | null>} the next page
   */
  async load(query) {
    for (;;) {
      /** @type {Change[]} */
      const meanwhile = [];
      const stop = this.listen((change) => meanwhile.push(change));
      const { questions, next_page } = await this.#session.questions(query).finally(stop);
      if (meanwhile.some(({ snapshot }) => snapshot)) continue;
      this.#adopt(questions, meanwhile);
      return next_page;
    }
  }

  /**
   * Loads every question.
   * @returns {Promise<boolean>} false if a snapshot came meanwhile, in which case nothing was added
   */
  async loadAll() {
    /** @type {Change[]} */
    const meanwhile = [];
    const stop = this.listen((change) => meanwhile.push(change));
    const questions = await this.#session.allQuestions({ sort: "oldest" }).finally(stop);
    if (meanwhile.some(({ snapshot }) => snapshot)) return false;
    this.#adopt(questions, meanwhile);
    return true;
  }

  /**
   * A page may be older than the events that came while it travelled, so those are applied again on top of it.
   * @param {Question[]} questions
   * @param {Change[]} meanwhile
   */
  #adopt(questions, meanwhile) {
    const { state } = this;
    if (!state) return;
    const ownPending = new Set(state.mine.pending.map(({ id }) => id));
    for (const question of questions) {
      if (!state.questions.has(question.id) && !ownPending.has(question.id)) state.questions.set(question.id, question);
    }
    for (const { events } of meanwhile) for (const event of events) state.apply(event);
    this.#notify();
  }

  /** @param {number} rank which transport to try; the best is 0 */
  #connect(rank) {
    this.#disconnect();
    const { env, transports, redialer } = this.#network;
    const transport = transports[rank];
    let heard = false;
    this.#subscription = transport.open({
      sessionId: this.#session.id,
      token: this.#session.token,
      after: this.cursor,
      update: (frame) => {
        if (!heard) {
          heard = true;
          this.transport = transport.name;
          // Only a connection that lasts clears the failures: a server may accept and at once close.
          this.#cancelTimer = env.schedule(() => {
            redialer.failures = 0;
            if (transport.name !== "polling") return;
            this.#cancelTimer = env.schedule(() => this.#connect(0), LEAVE_POLLING_AFTER_MS);
          }, STABLE_AFTER_MS);
        }
        this.#apply(frame);
      },
      lost: (error) => {
        if (!error.retry) return this.refuse(error);
        // When a transport that has worked fails, the server is the likelier cause than something in the way.
        const trusted = transport.name === this.transport && redialer.failures < TRUSTED_FOR_FAILURES;
        const blocked = error.code === "network" && !heard && !trusted;
        if (blocked && rank + 1 < transports.length) return this.#connect(rank + 1);
        this.#disconnect();
        this.#cancelTimer = redialer.wait(() => this.#connect(0), error.retryAfterMs);
        this.status = "offline";
        this.#notify();
      },
    });
  }

  #disconnect() {
    this.#cancelTimer();
    this.#subscription?.close();
    this.#subscription = undefined;
  }

  /** @param {Update} frame */
  #apply(frame) {
    this.status = "live";
    this.cursor = frame.cursor;
    if (frame.type === "snapshot") {
      // `mine` follows in the next frame. Until then the old one keeps a page from flickering.
      const mine = this.state?.mine;
      this.state = new LiveState(frame.state);
      if (mine) this.state.mine = mine;
      this.#notify({ events: [], snapshot: true });
    } else {
      for (const event of frame.events) this.state?.apply(event);
      this.#notify({ events: frame.events, snapshot: false });
    }
  }

  /** @param {Change} change */
  #notify(change = { events: [], snapshot: false }) {
    for (const listener of [...this.#listeners]) listener(change);
  }
}
