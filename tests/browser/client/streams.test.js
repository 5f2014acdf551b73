import assert from "node:assert/strict";
import { test } from "node:test";
import { newRig, problem, question, state } from "../support/rig.js";

const ids = (stream) => [...stream.state.questions.keys()];
const events = (cursor, ...events) => ({ type: "events", stream: "s", cursor, events });
const gaps = (times) => times.slice(1).map((time, index) => time - times[index]);

function live(options) {
  const rig = newRig(options);
  const stream = rig.watch();
  rig.sockets[0].accept("s", question("1"));
  return { rig, stream, socket: rig.sockets[0] };
}

test("streams of different sessions share one socket, under the path prefix", () => {
  const { rig, stream, socket } = live();
  const other = rig.watch("t");
  socket.accept("t", question("9"));
  socket.say(events("c2", { type: "question", question: question("2") }));
  assert.deepEqual(
    rig.sockets.map(({ url }) => url),
    ["wss://plenum.test/qa/v1/ws"],
  );
  assert.deepEqual([ids(stream), ids(other)], [["1", "2"], ["9"]]);
});

test("a second stream of one session, or a 101st, gets its own socket", () => {
  const { rig } = live();
  for (let index = 1; index < 100; index++) rig.watch(`session-${index}`);
  assert.equal(rig.sockets.length, 1);
  rig.watch("one-too-many");
  assert.equal(rig.sockets.length, 2);
  rig.watch("one-too-many", "another token");
  assert.equal(rig.sockets.length, 3);
});

test("unknown frames, events and question ids are ignored", () => {
  const { stream, socket } = live();
  socket.say({ type: "novelty", stream: "s" });
  socket.say(
    events("c2", { type: "novelty" }, { type: "votes", votes: { 1: 4, 77: 2 } }, { type: "removed", id: "78" }),
  );
  assert.deepEqual([...stream.state.questions.values()], [question("1", { votes: 4 })]);
  assert.equal(stream.cursor, "c2");
});

test("a later snapshot replaces everything", () => {
  const { stream, socket } = live();
  socket.say({ type: "snapshot", stream: "s", cursor: "c9", state: state(question("5")) });
  assert.deepEqual(ids(stream), ["5"]);
});

test("a closed stream unsubscribes, and its late frames don't reach its successor", () => {
  const { rig, stream, socket } = live();
  rig.watch("t");
  stream.close();
  assert.deepEqual(socket.sent.at(-1), { type: "unsubscribe", stream: "s" });
  const successor = rig.watch();
  socket.say({ type: "snapshot", stream: "s", cursor: "old", state: state(question("8")) });
  assert.equal(successor.state, undefined);
  socket.accept("s", question("2"));
  assert.deepEqual(ids(successor), ["2"]);
});

test("closing the last stream leaves no socket and no timer", () => {
  const { rig, stream, socket } = live();
  stream.close();
  assert.deepEqual([socket.readyState, rig.pendingTimers()], [3, 0]);
});

test("after a close it resumes from its cursor, and many streams dial once", async () => {
  const { rig, stream, socket } = live();
  rig.watch("t");
  socket.accept("t");
  socket.say(events("c7"));
  socket.hangUp();
  assert.equal(stream.status, "offline");
  await rig.pass(500);
  assert.equal(rig.sockets.length, 2);
  rig.sockets[1].open();
  assert.deepEqual(
    rig.sockets[1].sent.map(({ after }) => after),
    ["c7", "c1"],
  );
});

test("when packets vanish it pings, gives up and redials, within 45 s", async () => {
  const { rig, socket } = live();
  await rig.pass(45_000);
  assert.deepEqual(socket.sent.at(-1), { type: "ping" });
  assert.equal(socket.readyState, 3);
  assert.ok(rig.sockets[1].at < 25_000);
});

test("a socket that answers its pings lasts an idle hour, and then resumes", async () => {
  const { rig, socket } = live();
  socket.send = () => queueMicrotask(() => socket.say({ type: "pong" }));
  await rig.pass(3_600_000);
  assert.equal(rig.sockets.length, 1);
  socket.hangUp();
  await rig.pass(500);
  rig.sockets[1].open();
  assert.equal(rig.sockets[1].sent[0].after, "c1");
});

for (const [when, onDial] of Object.entries({
  "before a frame": (socket) => (socket.open(), socket.hangUp()),
  "after a snapshot": (socket) => (socket.accept(), socket.hangUp()),
})) {
  test(`when the server accepts and closes ${when}, the delays grow, with jitter`, async () => {
    async function delays(seed) {
      const rig = Object.assign(newRig({ seed }), { onDial });
      rig.watch();
      await rig.pass(120_000);
      return gaps(rig.sockets.map(({ at }) => at));
    }
    const [one, another] = [await delays(11), await delays(123_456)];
    for (let index = 1; index < 5; index++) assert.ok(one[index] > one[index - 1], `${one} grows`);
    assert.ok(one.slice(5).every((delay) => delay >= 7_500 && delay <= 15_000));
    assert.ok(one.slice(0, 8).every((delay, index) => delay !== another[index]));
  });
}

test("waking cuts a wait short", async () => {
  const { rig, stream, socket } = live();
  socket.hangUp();
  stream.wake();
  assert.equal(rig.sockets.length, 2);
  await rig.pass(1_000);
  assert.equal(rig.sockets.length, 2);
});

test("an error ends a stream for good, unless it says to retry", async () => {
  const { rig, stream, socket } = live();
  socket.say({ type: "error", stream: "s", code: "overloaded", detail: "Busy.", retry: true });
  await rig.pass(500);
  rig.sockets[1].accept();
  assert.equal(stream.status, "live");
  rig.sockets[1].say({ type: "error", stream: "s", code: "link_revoked", detail: "Revoked.", retry: false });
  await rig.pass(60_000);
  assert.deepEqual([stream.status, stream.error.code, rig.sockets.length], ["closed", "link_revoked", 2]);
});

test("without a socket it reads events, however they are cut, and resumes when they fall silent", async () => {
  const rig = Object.assign(newRig(), { onDial: (socket) => socket.hangUp() });
  const frame = { type: "snapshot", stream: "s", cursor: "c1", state: state(question("1", { text: "请问？" })) };
  const bytes = Buffer.from(`: hello\r\n\r\nid: c1\r\ndata: ${JSON.stringify(frame)}\r\n\r\n`);
  const start = (body) => bytes.forEach((byte) => body.enqueue(Uint8Array.of(byte)));
  rig.answer = () => new Response(new ReadableStream({ start }));
  const stream = rig.watch();
  await rig.pass(1);
  assert.deepEqual([stream.transport, stream.state.questions.get("1").text], ["sse", "请问？"]);
  await rig.pass(36_000);
  assert.deepEqual(
    rig.requests.map(({ headers }) => headers.get("last-event-id")),
    [null, "c1"],
  );
});

test("when sockets and events both hang it polls, and later tries a socket again", async () => {
  const rig = newRig();
  const mine = { asked: ["2"], voted: [], pending: [question("2", { status: "pending" })] };
  const view = { cursor: "c1", mine, state: state(question("1"), ...mine.pending) };
  rig.answer = ({ path }) => (path.endsWith("/events") ? new Promise(() => {}) : Response.json(view));
  const stream = rig.watch();
  await rig.pass(17_000);
  assert.deepEqual([stream.transport, ids(stream), stream.state.mine.pending], ["polling", ["1"], mine.pending]);

  Object.assign(view, { cursor: "c2", state: state(question("3")) });
  await rig.pass(4_000);
  assert.deepEqual(ids(stream), ["3"]);
  rig.onDial = (socket) => socket.accept();
  await rig.pass(70_000);
  assert.equal(stream.transport, "websocket");
});

test("a proxy's 404 is not taken for the end of the session, and Plenum's is", async () => {
  const rig = newRig({ WebSocket: null });
  rig.answer = () => new Response("Not found", { status: 404 });
  const stream = rig.watch();
  await rig.pass(5_000);
  assert.equal(stream.status, "offline");
  rig.answer = () => problem(404, "session_not_found");
  await rig.pass(15_000);
  assert.equal(stream.error.code, "session_not_found");
});

test("a page of questions can't undo the events that overtook it", async () => {
  const { rig, stream, socket } = live();
  rig.answer = () => {
    socket.say(events("c2", { type: "removed", id: "2" }, { type: "votes", votes: { 3: 6 } }));
    return Response.json({ questions: [question("2"), question("3")], next_page: null });
  };
  await stream.load({ sort: "oldest" });
  assert.deepEqual([...stream.state.questions.values()], [question("1"), question("3", { votes: 6 })]);
});
