// Staff work on every question, where a snapshot holds only the top and the newest.
/** @import { Desk } from "./main.js" */

/** A snapshot with fewer questions than this has left none out. */
const SNAPSHOT_BOUND = 500;
const RETRY_AFTER_MS = 3_000;

/**
 * Loads the rest after each full snapshot.
 * @param {Desk} desk
 * @returns {() => boolean} whether every question is here
 */
export function keepComplete({ stream, state, redraw }) {
  let complete = true;
  let loading = false;

  async function load() {
    loading = true;
    while (!complete && stream.status !== "closed") {
      if (await stream.loadAll().catch(() => false)) complete = true;
      else await new Promise((resolve) => setTimeout(resolve, RETRY_AFTER_MS));
    }
    loading = false;
    redraw();
  }

  stream.listen(({ snapshot }) => {
    if (!snapshot) return;
    complete = state().questions.size < SNAPSHOT_BOUND;
    if (!complete && !loading) load();
  });
  return () => complete;
}
