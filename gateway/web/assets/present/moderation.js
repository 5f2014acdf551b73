// What staff can do to questions, whether by button, bulk bar or key.
/** @import { Question, QuestionStatus } from "../client/types.js" */
/** @import { LiveList } from "../ui/list.js" */
/** @import { Desk } from "./main.js" */
import { byVotes } from "../client/index.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { attempt, toast } from "../ui/feedback.js";
import { MOST_CHARACTERS, plural } from "../ui/text.js";
import { userText } from "../ui/widgets.js";
import { mergeChosen, mergeSimilar } from "./merge.js";

const BULK_LIMIT = 1_000;

/** @typedef {ReturnType<typeof moderation>} Moderation */
/** @typedef {{ label: string, icon: import("../ui/icons.js").Icon, to: QuestionStatus, done: string }} Move */

/** @type {Move} */
const HIDE = { label: "Hide", icon: "hide", to: "hidden", done: "hidden" };

/** @type {Record<QuestionStatus, Move[]>} The moves on offer from each status, the likeliest first. */
export const MOVES = {
  pending: [{ label: "Approve", icon: "check", to: "visible", done: "approved" }, HIDE],
  visible: [{ label: "Answered", icon: "check", to: "answered", done: "marked as answered" }, HIDE],
  answered: [{ label: "Reopen", icon: "undo", to: "visible", done: "reopened" }, HIDE],
  hidden: [{ label: "Restore", icon: "undo", to: "visible", done: "restored" }],
};

/**
 * @param {Desk} desk
 * @param {LiveList<Question>} list
 */
export function moderation(desk, list) {
  const { api, state } = desk;
  /** @type {(() => Promise<unknown>) | undefined} */
  let lastUndo;

  /** @type {(questions: Question[], action: QuestionStatus | "delete") => Promise<void>} */
  async function bulk(questions, action) {
    const ids = questions.map(({ id }) => id);
    list.dismiss(ids);
    for (let start = 0; start < ids.length; start += BULK_LIMIT)
      await api.bulk(ids.slice(start, start + BULK_LIMIT), action);
  }

  /** @param {Question[]} questions */
  const counted = ({ length }) => (length === 1 ? "Question" : plural(length, "question"));
  const highlighted = () => state().questions.get(state().session.highlighted ?? "");

  async function undo() {
    const run = lastUndo;
    lastUndo = undefined;
    if (!run || !(await attempt(run()))) return;
    toast("Undone.");
    list.resort();
  }

  /** @type {(questions: Question[], move: Move) => Promise<boolean>} The questions share one status. */
  async function move(questions, { to, done }) {
    if (!(await attempt(bulk(questions, to)))) return false;
    lastUndo = () => bulk(questions, questions[0].status);
    toast(`${counted(questions)} ${done}.`, { label: "Undo", run: undo });
    return true;
  }

  /** @param {Question} question */
  const highlight = ({ id }) => attempt(api.highlight(id, state().session.highlighted !== id));

  /** Marks the highlighted question as answered, and highlights the most voted of the rest. */
  async function next() {
    const current = highlighted();
    const [top] = [...state().questions.values()]
      .filter((other) => other.status === "visible" && other !== current)
      .sort(byVotes);
    if (current?.status === "visible" && !(await move([current], MOVES.visible[0]))) return;
    if (top) await attempt(api.highlight(top.id));
    else if (current) await attempt(api.highlight(current.id, false));
  }

  /** @param {Question[]} questions */
  function remove(questions) {
    const one = questions.length === 1;
    openDialog({
      title: one ? "Delete this question?" : `Delete ${plural(questions.length, "question")}?`,
      body: [
        one && userText("p", "quote", questions[0].text),
        h("p", {}, "Deleting can’t be undone, and leaves nothing in the export. Hiding can be undone."),
      ],
      confirm: "Delete",
      danger: true,
      submit: () => bulk(questions, "delete").then(() => toast(`${counted(questions)} deleted.`)),
    });
  }

  /** @param {Question} question */
  function reply({ id, text, reply }) {
    openDialog({
      title: "Reply in writing",
      body: [
        userText("p", "quote", text),
        h("label", { class: "field" }, "Your reply", h("textarea", { name: "reply", rows: 4, dir: "auto" }, reply)),
        h(
          "p",
          { class: "hint" },
          `Up to ${MOST_CHARACTERS} characters, shown to all who can see the question. Empty it to remove it.`,
        ),
      ],
      confirm: "Save reply",
      submit: (values) => api.updateQuestion(id, { reply: String(values.get("reply")).replaceAll("\r\n", "\n") }),
    });
  }

  /** @param {Question} question */
  async function mute({ id, muted }) {
    if (!(await attempt(api.mute(id, !muted)))) return;
    if (muted) return toast("The author may ask again.");
    lastUndo = () => api.mute(id, false);
    toast("The author can no longer ask or react.", { label: "Undo", run: undo });
  }

  /** @param {Question[]} questions one to find duplicates of, or several to merge */
  function merge(questions) {
    /** @type {(id: string, from: string[]) => Promise<void>} */
    const submit = async (id, from) => {
      list.dismiss(from);
      const { votes } = await api.merge(id, from);
      toast(`Merged into one question with ${plural(votes, "vote")}.`);
    };
    if (questions.length > 1) mergeChosen(questions, submit);
    else mergeSimilar(questions[0], state(), submit);
  }

  return { move, undo, highlight, highlighted, next, remove, reply, mute, merge };
}
