// The client against a real server.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { WebSocket } from "ws";
import { Plenum } from "../../../gateway/web/assets/client/index.js";
import { startRelay } from "../support/relay.js";
import { SCHEMA_FILE, schemaSource } from "../support/schema.js";
import { startServer } from "../support/server.js";
import { eventually } from "../support/wait.js";

let server;
before(async () => (server = await startServer()));
after(() => server.stop());

const withoutEvents = (url, init) =>
  url.pathname.endsWith("/events") ? Promise.reject(new TypeError("blocked")) : fetch(url, init);
const TRANSPORTS = {
  websocket: { WebSocket },
  sse: { WebSocket: null },
  polling: { WebSocket: null, fetch: withoutEvents },
};
const texts = (stream) => [...(stream.state?.questions.values() ?? [])].map(({ text }) => text);

async function watchThroughRelay(t, options) {
  const [session, relay] = [await server.session(), await startRelay(t, server)];
  const api = new Plenum({ url: relay.url, ...options }).session(session.id, (await session.participant()).token);
  const stream = api.watch();
  t.after(() => stream.close());
  await eventually(() => stream.status, "live");
  return { session, relay, api, stream };
}

test("the generated types match the server's; if not, run `npm run types`", async () => {
  assert.equal(readFileSync(SCHEMA_FILE, "utf8"), await schemaSource(server));
});

for (const [transport, options] of Object.entries(TRANSPORTS)) {
  test(`over ${transport}, a stream follows a session through an outage to its erasure`, async (t) => {
    const { session, relay, api, stream } = await watchThroughRelay(t, options);
    const first = await api.ask({ text: "First" });
    await api.vote(first.id);
    await eventually(() => [stream.state.mine.voted, stream.state.questions.get(first.id)?.votes], [[first.id], 1]);
    assert.equal(stream.transport, transport);

    relay.goDown();
    stream.wake();
    await eventually(() => stream.status, "offline");
    await session.ask("Second");
    await session.owner.deleteQuestion(first.id);
    relay.down = false;
    await eventually(() => texts(stream), ["Second"]);

    await session.owner.erase();
    stream.wake();
    await eventually(() => stream.error?.code, "session_not_found");
  });
}

test("a stream resumes in an empty session, with no new snapshot", async (t) => {
  const { relay, stream } = await watchThroughRelay(t, TRANSPORTS.websocket);
  const seen = [];
  stream.listen(({ snapshot }) => seen.push(snapshot ? "snapshot" : stream.status));
  relay.cut();
  await eventually(() => seen.includes("offline") && stream.status, "live");
  assert.ok(!seen.includes("snapshot"));
});

test("when a real socket's packets vanish, the stream redials and misses nothing", async (t) => {
  const tenTimesFaster = (task, ms) => {
    const timer = setTimeout(task, ms / 10);
    return () => clearTimeout(timer);
  };
  const { session, relay, stream } = await watchThroughRelay(t, { WebSocket, schedule: tenTimesFaster });
  relay.freeze();
  await session.ask("Said into the void");
  await eventually(() => texts(stream), ["Said into the void"]);
});
