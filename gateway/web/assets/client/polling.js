// The last resort: reads the whole session every few seconds, and passes it on as a stream would.
/** @import { Environment, Transport, View } from "./types.js" */
import { asError, request, sessionPath } from "./http.js";

const EVERY_MS = 2_500;

/** @type {(env: Environment) => Transport} */
export const pollingTransport = (env) => ({
  name: "polling",
  open({ sessionId, token, update, lost }) {
    let reading = new AbortController();
    let cancelTimer = () => {};
    let lastCursor = "";

    const close = () => {
      cancelTimer();
      reading.abort();
    };

    async function poll() {
      close();
      const { signal } = (reading = new AbortController());
      /** @type {View} */
      let view;
      try {
        view = await request(env, "GET", sessionPath(sessionId), { token, signal, retries: 0 });
      } catch (cause) {
        if (!signal.aborted) lost(asError(cause));
        return;
      }
      if (signal.aborted) return;
      cancelTimer = env.schedule(poll, EVERY_MS + 1000 * env.random());

      const { cursor, state, mine } = view;
      // A stream carries a participant's pending questions in `mine` alone.
      if (mine) state.questions = state.questions.filter(({ status }) => status !== "pending");
      if (cursor !== lastCursor) update({ type: "snapshot", stream: "", cursor, state });
      lastCursor = cursor;
      if (signal.aborted) return;
      const audience = { type: /** @type {const} */ ("audience"), ...state.audience };
      update({ type: "events", stream: "", cursor, events: mine ? [audience, { type: "mine", ...mine }] : [audience] });
    }

    poll();
    return { close, check: poll };
  },
});
