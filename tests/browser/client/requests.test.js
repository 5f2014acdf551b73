import assert from "node:assert/strict";
import { test } from "node:test";
import { newRig, problem, question } from "../support/rig.js";

/** Asks once against these answers, and lets two minutes pass. */
async function askAgainst(answers, options) {
  const rig = newRig();
  const down = rig.answer;
  rig.answer = () => (answers.shift() ?? down)();
  const asking = rig.client
    .session("s", "token")
    .ask({ text: "Why?" }, options)
    .catch((error) => error);
  await rig.pass(120_000);
  return { outcome: await asking, requests: rig.requests, timers: rig.pendingTimers() };
}

test("a write whose outcome is unknown is repeated under one key", async () => {
  const { outcome, requests, timers } = await askAgainst([
    () => problem(503, "unavailable", { "retry-after": "3" }),
    () => new Response("Bad gateway", { status: 502 }),
    () => new Promise(() => {}),
    () => Response.json(question("1")),
  ]);
  const keys = requests.map(({ headers }) => headers.get("idempotency-key"));
  assert.deepEqual(outcome, question("1"));
  assert.deepEqual(keys, Array(4).fill(keys[0]));
  assert.ok(keys[0].length > 16);
  assert.ok(requests[1].at >= 3_000, "Retry-After is honoured");
  assert.equal(timers, 0);
});

for (const [status, code] of [
  [422, "invalid"],
  [429, "rate_limited"],
]) {
  test(`a ${status} is reported at once`, async () => {
    const { outcome, requests } = await askAgainst([() => problem(status, code)]);
    assert.deepEqual([outcome.code, outcome.status, requests.length], [code, status, 1]);
  });
}

test("retries run out", async () => {
  const { outcome, requests } = await askAgainst([]);
  assert.deepEqual([outcome.code, requests.length], ["network", 5]);
});

test("endless retries stop when aborted", async () => {
  const stop = new AbortController();
  let failures = 0;
  const onRetry = () => ++failures === 7 && stop.abort();
  const { outcome, requests } = await askAgainst([], { retries: Infinity, signal: stop.signal, onRetry });
  assert.deepEqual([outcome.name, requests.length], ["AbortError", 7]);
});
