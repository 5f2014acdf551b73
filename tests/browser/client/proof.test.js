import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { numberHasher } from "../../../gateway/web/assets/client/sha256.js";
import { newRig, problem } from "../support/rig.js";

const firstWord = (text) => createHash("sha256").update(text).digest().readUInt32BE();

/** Joins against a server that sets a new challenge `refusals` times. */
async function joinAgainst(refusals, work, options) {
  const rig = newRig();
  rig.answer = () => {
    const challenge = { token: `token${rig.requests.length}`, ...work };
    return rig.requests.length > refusals ? Response.json("joined") : problem(429, "rate_limited", {}, { challenge });
  };
  const outcome = await rig.client.join({ code: "1" }, undefined, options).catch((error) => error);
  return { outcome, proofs: rig.requests.slice(1).map(({ headers }) => headers.get("plenum-proof")) };
}

test("the hash agrees with Node's, on both sides of each block's end", () => {
  for (let length = 0; length <= 200; length++) {
    const prefix = "é".repeat(length % 3) + "x".repeat(length);
    const hash = numberHasher(prefix);
    for (const number of [0, 9, 10, Number.MAX_SAFE_INTEGER, 999_999, 1_000_000, 7]) {
      assert.equal(hash(number), firstWord(prefix + number), prefix + number);
    }
  }
});

test("each challenge is answered with rising numbers that meet it, and spends no retry", async () => {
  let signs = 0;
  const { outcome, proofs } = await joinAgainst(2, { bits: 11, count: 5 }, { retries: 0, onChallenge: () => signs++ });
  assert.deepEqual([outcome, signs], ["joined", 2]);
  proofs.forEach((proof, index) => {
    const token = `token${index + 1}`;
    const expected = [];
    for (let n = 0; expected.length < 5; n++) if (firstWord(`${token}:${n}`) < 2 ** 21) expected.push(n);
    assert.equal(proof, `${token}:${expected}`);
  });
});

test("after eight proofs the refusal is reported", async () => {
  const { outcome, proofs } = await joinAgainst(Infinity, { bits: 4, count: 2 });
  assert.deepEqual([outcome.code, proofs.length], ["rate_limited", 8]);
});

test("a challenge that no phone could finish is not begun", async () => {
  const { outcome, proofs } = await joinAgainst(1, { bits: 40, count: 1 });
  assert.deepEqual([outcome.code, proofs], ["rate_limited", []]);
});

test("timers run during the work, and can abort it", async () => {
  const { outcome, proofs } = await joinAgainst(1, { bits: 20, count: 64 }, { signal: AbortSignal.timeout(100) });
  assert.deepEqual([outcome.name, proofs], ["TimeoutError", []]);
});
