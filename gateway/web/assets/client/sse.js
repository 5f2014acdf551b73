// One stream as server-sent events, read with fetch because EventSource can't send a token.
/** @import { Environment, ServerFrame, Subscriber, Transport } from "./types.js" */
import { asError, encodeToken, expectSuccess, PlenumError, sessionPath } from "./http.js";

const FIRST_BYTES_WITHIN_MS = 8_000; // Gives up on a proxy that buffers.
const SILENCE_MS = 35_000; // Two missed keep-alive comments.

/** @type {(env: Environment) => Transport} */
export const sseTransport = (env) => ({
  name: "sse",
  open(subscriber) {
    const reading = new AbortController();
    let cancelTimer = () => {};
    const close = () => {
      cancelTimer();
      reading.abort();
    };
    /** @param {unknown} [cause] */
    const lose = (cause) => {
      if (reading.signal.aborted) return;
      close();
      subscriber.lost(asError(cause));
    };
    /** @param {number} ms */
    const expectBytes = (ms) => {
      cancelTimer();
      cancelTimer = env.schedule(lose, ms);
    };
    expectBytes(FIRST_BYTES_WITHIN_MS);
    read(env, subscriber, reading.signal, () => expectBytes(SILENCE_MS)).then(lose, lose);
    return { close };
  },
});

/** @type {(env: Environment, subscriber: Subscriber, signal: AbortSignal, onBytes: () => void) => Promise<void>} */
async function read(env, { sessionId, token, after, update }, signal, onBytes) {
  const headers = new Headers({ authorization: `Bearer ${encodeToken(token)}`, accept: "text/event-stream" });
  if (after) headers.set("last-event-id", after);
  const response = await env.fetch(new URL(`${sessionPath(sessionId)}/events`, env.url), { headers, signal });
  await expectSuccess(response);
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (reader) {
    const { done, value } = await reader.read();
    if (done || signal.aborted) return;
    onBytes();
    const lines = (rest + value).split("\n");
    rest = lines.pop() ?? "";
    // Plenum puts each frame on one line, and the frame holds its own cursor.
    for (const line of lines) {
      if (signal.aborted || !line.startsWith("data:")) continue;
      /** @type {ServerFrame} */
      const frame = JSON.parse(line.slice("data:".length));
      if (frame.type === "error") throw new PlenumError(frame.code, frame.detail, { retry: frame.retry });
      if (frame.type === "snapshot" || frame.type === "events") update(frame);
    }
  }
}
