// Requests, their errors, and retries under one idempotency key.
/** @import { Challenge, Environment, ErrorCode, RetryOptions } from "./types.js" */
import { backoff } from "./backoff.js";
import { isFeasible, solve } from "./proof.js";

const ANSWER_WITHIN_MS = 15_000;
/** A guesser at the same address may use up what a proof allows, so one may not be enough. */
const MOST_PROOFS = 8;

export class PlenumError extends Error {
  /**
   * @param {ErrorCode | "network"} code `network` when Plenum itself did not answer
   * @param {string} message a sentence fit to show
   * @param {{ status?: number, retry?: boolean, retryAfterMs?: number, challenge?: Challenge }} [details]
   */
  constructor(code, message, { status = 0, retry = false, retryAfterMs = 0, challenge } = {}) {
    super(message);
    this.name = "PlenumError";
    this.code = code;
    this.status = status;
    /** Whether the same request may succeed later. */
    this.retry = retry;
    this.retryAfterMs = retryAfterMs;
    this.challenge = challenge;
  }
}

/** @type {(cause?: unknown) => PlenumError} */
export const asError = (cause) =>
  cause instanceof PlenumError
    ? cause
    : new PlenumError("network", "The server can’t be reached. Check your connection.", { retry: true });

/** A fresh idempotency key. Plain HTTP pages have no `crypto.randomUUID`. */
export const newKey = () => Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(36)).join("-");

/** @type {(id: string) => string} */
export const sessionPath = (id) => `v1/sessions/${encodeURIComponent(id)}`;

/**
 * Throws a refusal. One that is not Plenum's own, such as a proxy's 404, is never taken as final.
 * @param {Response} response
 */
export async function expectSuccess(response) {
  if (response.ok) return;
  const { status, headers } = response;
  if (!headers.get("content-type")?.includes("problem+json")) throw asError();
  const { code, detail, challenge } = await response.json();
  const retryAfterMs = 1000 * Number(headers.get("retry-after")) || 0;
  const retry = status >= 500 || [408, 429].includes(status);
  throw new PlenumError(code, detail, { status, retry, retryAfterMs, challenge });
}

/**
 * Resolves to the answer's JSON, or with `blob` to its bytes.
 * @param {Environment} env
 * @param {string} method
 * @param {string} path
 * @param {RetryOptions & { token?: string, body?: unknown, blob?: boolean }} options
 * @returns {Promise<any>}
 */
export async function request(env, method, path, options) {
  const { token, body, blob, key, retries = 4, onRetry, onChallenge, signal } = options;
  const headers = new Headers();
  if (token) headers.set("authorization", `Bearer ${encodeToken(token)}`);
  if (body) headers.set("content-type", "application/json");
  if (method !== "GET") headers.set("idempotency-key", key ?? newKey());

  let failures = 0;
  let proofs = 0;
  for (;;) {
    signal?.throwIfAborted();
    const attempt = new AbortController();
    const abort = () => attempt.abort();
    const cancelDeadline = env.schedule(abort, ANSWER_WITHIN_MS);
    signal?.addEventListener("abort", abort);
    let error;
    try {
      const init = { method, headers, body: JSON.stringify(body), signal: attempt.signal };
      const response = await env.fetch(new URL(path, env.url), init);
      await expectSuccess(response);
      if (!blob) return response.status === 204 ? undefined : await response.json();
      cancelDeadline(); // A large export takes as long as it takes.
      return await response.blob();
    } catch (cause) {
      error = asError(cause);
    } finally {
      cancelDeadline();
      signal?.removeEventListener("abort", abort);
    }
    signal?.throwIfAborted();
    if (error.challenge && isFeasible(error.challenge) && proofs++ < MOST_PROOFS) {
      onChallenge?.();
      headers.set("plenum-proof", await solve(error.challenge, signal));
      continue;
    }
    // A 429 has a known outcome, and the person should hear of it.
    if (!error.retry || error.status === 429 || failures >= retries) throw error;
    onRetry?.(error);
    await pause(env, backoff(env, failures++, error.retryAfterMs), signal);
  }
}

/**
 * A mangled token must earn the server's 401, where `Headers` would throw.
 * @type {(token: string) => string}
 */
export const encodeToken = (token) => token.replace(/[^ -~]/g, "?");

/** @type {(env: Environment, ms: number, signal?: AbortSignal) => Promise<void>} */
const pause = (env, ms, signal) =>
  new Promise((resolve) => {
    const finish = () => {
      cancel();
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    const cancel = env.schedule(finish, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", finish);
  });
