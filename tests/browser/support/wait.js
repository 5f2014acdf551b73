import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

export const PATIENCE_MS = 20_000;

/** Waits until `read` gives `expected`, and fails with the difference if it never does. */
export async function eventually(read, expected = true, patienceMs = PATIENCE_MS) {
  const deadline = Date.now() + patienceMs;
  let actual;
  while (!isDeepStrictEqual((actual = await read()), expected) && Date.now() < deadline) await sleep(25);
  assert.deepEqual(actual, expected);
}
