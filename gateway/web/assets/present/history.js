// The server's record of the audience. Reading it is dear in a large session, so it is read only with cause.
/** @import { AudienceHistory } from "../client/types.js" */
/** @import { Desk } from "./main.js" */

const EVERY_MS = 60_000;
const SOONEST_MS = 3_000;
/** A surge brings at least this many in a second. */
const JUMP = 100;

/** @typedef {{ latest: AudienceHistory, refresh(): Promise<void> }} History */

/** @type {(desk: Desk) => History} */
export function followHistory({ api, stream, redraw }) {
  /** @type {History} */
  const history = { latest: { samples: [], surge: null }, refresh };
  let readAt = -Infinity;
  let joinedThen = 0;
  let rushing = false;
  let reads = 0;
  let timer = 0;

  async function refresh() {
    if (!stream.state || stream.status === "closed") return;
    const { joined } = stream.state.audience;
    rushing = reads > 0 && joined - joinedThen >= JUMP;
    joinedThen = joined;
    readAt = performance.now();
    plan();
    const read = ++reads;
    const answer = await api.audience().catch(() => undefined);
    if (!answer || read !== reads) return;
    history.latest = answer;
    redraw();
  }

  /** The last few of a rush may be what makes it a surge, and a fall means that someone has purged. */
  function plan() {
    if (!stream.state) return;
    const gained = stream.state.audience.joined - joinedThen;
    const urgent = gained < 0 || gained >= (rushing ? 1 : JUMP);
    clearTimeout(timer);
    timer = setTimeout(refresh, Math.max(0, readAt + (urgent ? SOONEST_MS : EVERY_MS) - performance.now()));
  }

  stream.listen(({ events, snapshot }) => {
    if (snapshot || events.some(({ type }) => type === "audience")) plan();
  });
  return history;
}
