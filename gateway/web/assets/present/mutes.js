// How many mutes stand. The stream can't say, since a mute outlives its question.
/** @import { Desk } from "./main.js" */
import { $, patch } from "../ui/dom.js";
import { attempt, toast } from "../ui/feedback.js";
import { plural } from "../ui/text.js";

const FRESH_FOR_MS = 25_000;

/** @param {Desk} desk */
export function startMutes({ api, state }) {
  const label = $("mutes-now");
  /** @type {{ at: number, marks: number } | undefined} The last read, while the count is on screen. */
  let lastRead;

  /** @param {number} marks */
  async function read(marks) {
    const thisRead = { at: performance.now(), marks };
    lastRead = thisRead;
    const answer = await api.mutes().catch(() => undefined);
    if (answer && lastRead === thisRead) show(answer.mutes);
  }

  /** @param {number} mutes */
  function show(mutes) {
    patch(label, mutes ? `${plural(mutes, "mute")}, counting any on deleted questions` : "Nobody is muted");
  }

  $("unmute-all").onclick = async () => {
    if (!(await attempt(api.unmuteAll()))) return;
    lastRead = undefined;
    show(0);
    toast("Nobody is muted now.");
  };

  return () => {
    if ($("desk").dataset.section !== "settings") {
      lastRead = undefined;
      return;
    }
    const marks = [...state().questions.values()].filter(({ muted }) => muted).length;
    if (lastRead?.marks !== marks || performance.now() - lastRead.at > FRESH_FOR_MS) read(marks);
  };
}
