// The client's entry point. It has no DOM, and takes its sockets and timers as arguments.
/** @import * as T from "./types.js" */
import { Redialer } from "./backoff.js";
import { request } from "./http.js";
import { pollingTransport } from "./polling.js";
import { SessionClient } from "./session.js";
import { socketTransport } from "./socket.js";
import { sseTransport } from "./sse.js";

export { newKey, PlenumError } from "./http.js";
export { SessionClient } from "./session.js";
export { byAge, byNewest, byVotes, LiveState } from "./state.js";
export { Stream } from "./stream.js";

/** @typedef {T.Session} Session */
/** @typedef {T.Question} Question */
/** @typedef {T.Poll} Poll */
/** @typedef {T.Event} Event */
/** @typedef {T.Options} Options */

/** @type {T.Environment["schedule"]} */
function schedule(task, ms) {
  const timer = setTimeout(task, ms);
  return () => clearTimeout(timer);
}

/** One Plenum server. All of its streams share a socket. */
export class Plenum {
  #env;
  #network;

  /** @param {T.Options} options */
  constructor(options) {
    const url = new URL(options.url);
    url.pathname = url.pathname.replace(/\/?$/, "/");
    /** @type {T.Environment} */
    const env = {
      url,
      WebSocket: options.WebSocket === undefined ? globalThis.WebSocket : options.WebSocket,
      fetch: (input, init) => (options.fetch ?? fetch)(input, init),
      schedule: options.schedule ?? schedule,
      random: options.random ?? Math.random,
    };
    const transports = [sseTransport(env), pollingTransport(env)];
    if (env.WebSocket) transports.unshift(socketTransport(env, env.WebSocket));
    this.#env = env;
    this.#network = { env, transports, redialer: new Redialer(env) };
  }

  /** @type {(apiKey: string, session: T.NewSession, options?: T.RetryOptions) => Promise<T.CreatedSession>} */
  createSession = (apiKey, session, options) =>
    request(this.#env, "POST", "v1/sessions", { ...options, token: apiKey, body: session });

  /**
   * Joins by code or invite. A `token` from an earlier visit keeps that identity.
   * @type {(entry: T.Join, token?: string, options?: T.RetryOptions) => Promise<T.Joined>}
   */
  join = (entry, token, options) => request(this.#env, "POST", "v1/join", { ...options, token, body: entry });

  /** @type {(id: string, token: string) => SessionClient} */
  session = (id, token) => new SessionClient(this.#network, id, token);
}
