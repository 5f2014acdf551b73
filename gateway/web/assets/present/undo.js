// Which action Undo means. The server knows what each write changed, by its idempotency key.
/** @import { SessionClient } from "../client/index.js" */
import { newKey, PlenumError } from "../client/index.js";
import { reason, toast } from "../ui/feedback.js";

/** @typedef {<T>(send: (options: { key: string }) => Promise<T>) => Promise<T>} Write */

/** @type {(error: unknown) => boolean} */
const isRefusal = (error) => error instanceof PlenumError && error.status >= 400 && error.status < 500;

/**
 * @param {SessionClient} api
 * @param {() => void} onUndone
 */
export function undoing(api, onUndone) {
  /** @type {string[]} The latest action's keys that are not yet undone: one, or one for each part of a large selection. */
  let latest = [];
  /** @type {Promise<unknown>} */
  let underWay = Promise.resolve();

  /**
   * Runs an action and offers to undo it.
   * @param {(write: Write) => Promise<string>} action sends through `write`, and says what it did
   */
  async function undoable(action) {
    /** @type {string[]} */
    const keys = [];
    latest = keys;
    /** @type {Write} */
    async function write(send) {
      const key = newKey();
      keys.push(key);
      try {
        return await send({ key });
      } catch (error) {
        // Without a refusal, the write may have been stored all the same.
        if (isRefusal(error)) keys.pop();
        throw error;
      }
    }
    const running = action(write);
    underWay = Promise.allSettled([underWay, running]);
    toast(await running, { label: "Undo", run: () => takeBack(keys) });
  }

  /** @param {string[]} keys */
  async function takeBack(keys) {
    const parts = keys.length;
    try {
      while (keys.length) {
        await api.undo(keys[keys.length - 1]);
        keys.pop();
      }
      toast("Undone.");
    } catch (error) {
      toast(keys.length < parts ? `Only part was undone. ${reason(error)}` : reason(error));
    }
    onUndone();
  }

  /** Waits for the action, which a quick hand may overtake. */
  function undo() {
    const keys = latest;
    underWay = underWay.then(() => (keys.length ? takeBack(keys) : toast("There is nothing to undo.")));
  }

  /** After an action that can't be undone, Undo must not reach past it. */
  function forget() {
    latest = [];
  }

  return { undoable, undo, forget };
}
