// Cleaning up after a flood: from a question on, from a time on, or from the start of a surge.
/** @import { Purge, Question } from "../client/types.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { History } from "./history.js" */
/** @import { Desk } from "./main.js" */
import { byAge } from "../client/index.js";
import { openDialog } from "../ui/dialog.js";
import { h, patch } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { exactTime, people, plural } from "../ui/text.js";
import { button, userText } from "../ui/widgets.js";

const MINUTE_MS = 60_000;
const RECOUNT_EVERY_MS = 250;
const REMOVAL = "Their votes and poll answers are taken back. They can join again, unless joining is locked.";

/** @type {(desk: Desk, first: Question) => void} */
export function purgeFrom(desk, first) {
  const joined = removalSwitch();
  openPurge(desk, {
    title: "Delete this and all since?",
    body: [userText("p", "quote", first.text), joined.label],
    effect: () => deletes(desk, (question) => byAge(question, first) >= 0),
    flood: () => ({ from: first.id, joined: joined.input.checked }),
  });
}

/** @param {Desk} desk */
export function purgeRecent(desk) {
  /** Kept apart from the field, whose local time is ambiguous on the night that the clocks go back. */
  let since = 0;
  const oninput = () => (since = Date.parse(time.value));
  const time = h("input", { type: "datetime-local", step: 1, required: true, oninput });
  const joined = removalSwitch();

  /** @param {number} minutes */
  function goBack(minutes) {
    since = Date.now() - minutes * MINUTE_MS;
    time.value = localTime(since);
  }

  goBack(5);
  const presets = [1, 5, 15].map((minutes) => button(`${minutes} min ago`, () => goBack(minutes)));
  openPurge(desk, {
    title: "Delete recent questions",
    body: [
      h("label", { class: "field" }, "Everything asked since", time),
      h("div", { class: "actions" }, presets),
      joined.label,
    ],
    effect: () => deletes(desk, askedSince(since)),
    flood: () => ({ since: new Date(since).toISOString(), joined: joined.input.checked }),
  });
}

/** @type {(desk: Desk, history: History, since: string) => void} */
export function purgeSurge(desk, history, since) {
  const current = () => (history.latest.surge?.since === since ? history.latest.surge : undefined);
  const gone = "This is no longer the latest surge: someone has removed it, or another has come.";
  history.refresh();
  openPurge(desk, {
    title: "Remove all who joined in the surge?",
    body: [h("p", { class: "hint" }, `That includes any of your audience who joined after it began. ${REMOVAL}`)],
    confirm: "Remove them",
    effect() {
      const surge = current();
      if (!surge) return "Nothing will be removed.";
      const removes = `This removes the ${people(surge.joined)} who joined since ${exactTime(since)}`;
      const questions = countWhere(desk, askedSince(Date.parse(since)));
      return `${removes}, and deletes the ${questions} that anyone has asked since. It can’t be undone.`;
    },
    flood() {
      if (!current()) throw new Error(gone);
      return { since, joined: true };
    },
    after: history.refresh,
  });
}

/**
 * @param {Desk} desk
 * @param {object} purge
 * @param {string} purge.title
 * @param {Node[]} purge.body
 * @param {string} [purge.confirm]
 * @param {() => Child} purge.effect what would go now
 * @param {() => Purge} purge.flood
 * @param {() => unknown} [purge.after]
 */
function openPurge({ api, undo }, { title, body, confirm = "Delete", effect, flood, after }) {
  const preview = h("p", { role: "status" }, effect());
  const recount = () => patch(preview, effect());
  const dialog = openDialog({
    title,
    body: [...body, preview],
    confirm,
    danger: true,
    async submit() {
      const request = flood();
      const { changed, removed = 0 } = await api.purge(request);
      undo.forget();
      toast(`${plural(changed, "question")} deleted${request.joined ? `, and ${people(removed)} removed` : ""}.`);
      after?.();
    },
  });
  // A flood goes on while the dialog is open.
  const timer = setInterval(recount, RECOUNT_EVERY_MS);
  dialog.addEventListener("click", recount);
  dialog.addEventListener("close", () => clearInterval(timer));
}

function removalSwitch() {
  const input = h("input", { type: "checkbox", role: "switch" });
  const words = h("span", {}, "Also remove those who joined since", h("small", {}, REMOVAL));
  return { input, label: h("label", { class: "switch" }, words, input) };
}

/** @type {(desk: Desk, goes: (question: Question) => boolean) => string} */
const deletes = (desk, goes) =>
  `This deletes ${countWhere(desk, goes)}, and any that arrive before you confirm. It can’t be undone.`;

/** @type {(desk: Desk, goes: (question: Question) => boolean) => string} */
const countWhere = ({ state }, goes) => plural([...state().questions.values()].filter(goes).length, "question");

/** @type {(ms: number) => (question: Question) => boolean} */
const askedSince = (ms) => (question) => Date.parse(question.created_at) >= ms;

/** @type {(ms: number) => string} The form that a `datetime-local` field takes. */
const localTime = (ms) => new Date(ms - new Date(ms).getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 19);
