// The routes of one session, as one token may use them.
/** @import { Network } from "./stream.js" */
/** @import * as T from "./types.js" */
import { request, sessionPath } from "./http.js";
import { Stream } from "./stream.js";

/** @type {(on: boolean) => string} */
const toggle = (on) => (on ? "PUT" : "DELETE");

/** @type {(fields: object) => URLSearchParams} */
const search = (fields) => new URLSearchParams(Object.entries(fields).filter(([, value]) => value));

export class SessionClient {
  #network;
  /** @type {Set<Stream>} */
  #streams = new Set();

  /**
   * @param {Network} network
   * @param {string} id
   * @param {string} token
   */
  constructor(network, id, token) {
    this.#network = network;
    this.id = id;
    this.token = token;
  }

  /** Opens a live stream, which reconnects by itself until it is closed. */
  watch() {
    const stream = new Stream(this.#network, this);
    this.#streams.add(stream);
    stream.listen(() => stream.status === "closed" && this.#streams.delete(stream));
    return stream;
  }

  /** @type {(options?: T.RetryOptions) => Promise<T.View>} */
  read = (options) => this.#call("GET", "", undefined, options);
  /** @type {(change: T.SessionChange) => Promise<T.Session>} */
  update = (change) => this.#call("PATCH", "", change);
  /** @type {() => Promise<void>} */
  heartbeat = () => this.#call("POST", "/heartbeat");
  /** @type {(options?: T.RetryOptions) => Promise<T.Invite>} */
  invite = (options) => this.#call("GET", "/invite", undefined, options);
  /** @type {(options?: T.RetryOptions) => Promise<Blob>} */
  qr = (options) => this.#call("GET", "/qr", undefined, { ...options, blob: true });
  /** @type {() => Promise<T.AudienceHistory>} */
  audience = () => this.#call("GET", "/audience");
  /** @type {(format: "csv" | "json", table?: "polls") => Promise<Blob>} */
  export = (format, table) => this.#call("GET", `/export?${search({ format, table })}`, undefined, { blob: true });
  /** @type {() => Promise<void>} */
  end = () => this.#call("POST", "/end");
  /** @type {() => Promise<void>} */
  erase = () => this.#call("DELETE", "");

  /** @type {(query?: T.QuestionQuery) => Promise<T.QuestionPage>} */
  questions = (query = {}) => this.#call("GET", `/questions?${search(query)}`);
  /** @type {(query?: T.QuestionQuery) => Promise<T.Question[]>} */
  allQuestions = async (query) => {
    const all = [];
    let page;
    do {
      const { questions, next_page } = await this.questions({ ...query, page });
      all.push(...questions);
      page = next_page;
    } while (page);
    return all;
  };
  /** @type {(question: T.NewQuestion, options?: T.RetryOptions) => Promise<T.Question>} */
  ask = (question, options) => this.#call("POST", "/questions", question, options);
  /** @type {(id: string) => Promise<T.Question>} */
  question = (id) => this.#call("GET", `/questions/${id}`);
  /** @type {(id: string, change: T.QuestionChange, options?: T.RetryOptions) => Promise<T.Question>} */
  updateQuestion = (id, change, options) => this.#call("PATCH", `/questions/${id}`, change, options);
  /** @type {(id: string) => Promise<void>} */
  deleteQuestion = (id) => this.#call("DELETE", `/questions/${id}`);
  /** @type {(id: string, on?: boolean) => Promise<T.Question>} */
  vote = (id, on = true) => this.#call(toggle(on), `/questions/${id}/vote`);
  /** @type {(id: string, on?: boolean, options?: T.RetryOptions) => Promise<void>} */
  highlight = (id, on = true, options) => this.#call(toggle(on), `/questions/${id}/highlight`, undefined, options);
  /** @type {(highlighted: string | null, options?: T.RetryOptions) => Promise<T.Session>} */
  next = (highlighted, options) => this.#call("POST", "/next", { expect: { highlighted } }, options);
  /** @type {(id: string, from: string[]) => Promise<T.Question>} */
  merge = (id, from) => this.#call("POST", `/questions/${id}/merge`, { from });
  /** @type {(id: string, on?: boolean, options?: T.RetryOptions) => Promise<void>} */
  mute = (id, on = true, options) => this.#call(toggle(on), `/questions/${id}/mute`, undefined, options);
  /** @type {() => Promise<T.Mutes>} */
  mutes = () => this.#call("GET", "/mutes");
  /** @type {() => Promise<void>} */
  unmuteAll = () => this.#call("DELETE", "/mutes");
  /** @type {(ids: string[], action: T.BulkAction, options?: T.BulkOptions) => Promise<T.Changed>} */
  bulk = (ids, action, { expect, ...options } = {}) => this.#call("POST", "/bulk", { ids, action, expect }, options);
  /** @type {(flood: T.Purge | Date) => Promise<T.Purged>} */
  purge = (flood) => this.#call("POST", "/purge", flood instanceof Date ? { since: flood } : flood);
  /** @type {(key: string) => Promise<T.Changed>} */
  undo = (key) => this.#call("POST", "/undo", { key });

  /** @type {(poll: T.NewPoll) => Promise<T.Poll>} */
  createPoll = (poll) => this.#call("POST", "/polls", poll);
  /** @type {(id: string, change: T.PollChange) => Promise<T.Poll>} */
  updatePoll = (id, change) => this.#call("PATCH", `/polls/${id}`, change);
  /** @type {(id: string) => Promise<void>} */
  deletePoll = (id) => this.#call("DELETE", `/polls/${id}`);
  /** @type {(id: string, choices: number[]) => Promise<void>} */
  answer = (id, choices) => this.#call("PUT", `/polls/${id}/answer`, { choices });
  /** @type {(kind: T.Reaction) => Promise<void>} */
  react = (kind) => this.#call("POST", "/reactions", { kind }, { retries: 0 });

  /** @type {(role: "moderator" | "projector") => Promise<T.Link>} */
  createLink = (role) => this.#call("POST", "/links", { role });
  /** @type {() => Promise<{ links: T.Link[] }>} */
  links = () => this.#call("GET", "/links");
  /** @type {(id: string) => Promise<void>} */
  revokeLink = (id) => this.#call("DELETE", `/links/${id}`);

  /**
   * @param {string} method
   * @param {string} path
   * @param {object} [body]
   * @param {T.RetryOptions & { blob?: boolean }} [options]
   */
  async #call(method, path, body, options) {
    const { id, token } = this;
    const sending = request(this.#network.env, method, sessionPath(id) + path, { ...options, token, body });
    const answer = await sending.catch((error) => {
      // A stream on a connection that has silently died would not hear of it.
      if (error.status === 401) for (const stream of this.#streams) stream.refuse(error);
      throw error;
    });
    // A stream that polls would show one's own write only seconds later.
    if (method !== "GET" && path !== "/reactions") {
      for (const stream of this.#streams) if (stream.transport === "polling" && stream.status === "live") stream.wake();
    }
    return answer;
  }
}
