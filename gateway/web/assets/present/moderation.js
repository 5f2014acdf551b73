// What staff can do to questions, whether by button, bulk bar or key.
/** @import { BulkAction, Changed, Question, QuestionStatus } from "../client/types.js" */
/** @import { LiveList } from "../ui/list.js" */
/** @import { Desk } from "./main.js" */
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { attempt, reason, toast } from "../ui/feedback.js";
import { plural } from "../ui/text.js";
import { userText } from "../ui/widgets.js";
import { mergeChosen, mergeSimilar } from "./merge.js";
import { openReply } from "./reply.js";

const BULK_LIMIT = 1_000;

/** @typedef {ReturnType<typeof moderation>} Moderation */
/** @typedef {{ label: string, icon: import("../ui/icons.js").Icon, to: BulkAction, done: string }} Move */

/** @type {Move} */
const HIDE = { label: "Hide", icon: "hide", to: "hidden", done: "hidden" };

/** @type {Record<QuestionStatus, Move[]>} The moves on offer from each status, the likeliest first. */
export const MOVES = {
  pending: [{ label: "Approve", icon: "check", to: "visible", done: "approved" }, HIDE],
  visible: [{ label: "Answered", icon: "check", to: "answered", done: "marked as answered" }, HIDE],
  answered: [{ label: "Reopen", icon: "undo", to: "visible", done: "reopened" }, HIDE],
  hidden: [{ label: "Restore", icon: "undo", to: "restore", done: "restored" }],
};

/** @type {(count: number) => string} */
const counted = (count) => (count === 1 ? "Question" : plural(count, "question"));

/**
 * Each action takes questions as they were drawn, so that the server refuses one made on an outdated view.
 * @param {Desk} desk
 * @param {LiveList<Question>} list
 */
export function moderation({ api, state, undo }, list) {
  /** @type {(questions: Question[], done: string, send: (ids: string[]) => Promise<Changed>) => Promise<number>} */
  async function inParts(questions, done, send) {
    const ids = questions.map(({ id }) => id);
    list.dismiss(ids);
    let changed = 0;
    try {
      for (let start = 0; start < ids.length; start += BULK_LIMIT) {
        changed += (await send(ids.slice(start, start + BULK_LIMIT))).changed;
      }
    } catch (error) {
      if (!changed) throw error;
      throw new Error(`Only ${plural(changed, "question")} ${done}. ${reason(error)}`, { cause: error });
    }
    return changed;
  }

  /** @type {(questions: Question[], status: QuestionStatus, move: Move) => Promise<boolean>} */
  const move = (questions, status, { to, done }) =>
    attempt(
      undo.undoable(async (write) => {
        const changed = await inParts(questions, done, (ids) =>
          write(({ key }) => api.bulk(ids, to, { key, expect: { status } })),
        );
        return `${counted(changed)} ${done}.${changed < questions.length ? " Merged ones stay merged." : ""}`;
      }),
    );

  /** @type {(question: Question, on: boolean) => Promise<boolean>} */
  const highlight = ({ id }, on) =>
    attempt(
      undo.undoable(async (write) => {
        await write((options) => api.highlight(id, on, options));
        return on ? "Question highlighted." : "The question is no longer highlighted.";
      }),
    );

  /** @param {string | null} onStage */
  const next = (onStage) =>
    attempt(
      undo.undoable(async (write) => {
        const { highlighted } = await write((options) => api.next(onStage, options));
        if (!onStage) return "The top question is highlighted.";
        return `Question marked as answered.${highlighted ? "" : " That was the last one."}`;
      }),
    );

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
      async submit() {
        const changed = await inParts(questions, "deleted", (ids) => api.bulk(ids, "delete"));
        undo.forget();
        toast(changed ? `${counted(changed)} deleted.` : `${one ? "It" : "They"} had been deleted already.`);
      },
    });
  }

  /** @param {Question} question */
  const reply = (question) =>
    openReply(api, question, (text, replaces) =>
      undo.undoable(async (write) => {
        await write((options) =>
          api.updateQuestion(question.id, { reply: text, expect: { reply: replaces } }, options),
        );
        return text ? "Reply saved." : "Reply removed.";
      }),
    );

  /** @param {Question} question */
  const mute = ({ id, muted }) =>
    attempt(
      undo.undoable(async (write) => {
        await write((options) => api.mute(id, !muted, options));
        return muted ? "The author may ask again." : "The author can no longer ask or react.";
      }),
    );

  /** @param {Question[]} questions one to find duplicates of, or several to merge */
  function merge(questions) {
    /** @type {(id: string, from: string[]) => Promise<void>} */
    const submit = async (id, from) => {
      list.dismiss(from);
      const { votes } = await api.merge(id, from);
      undo.forget();
      toast(`Merged into one question with ${plural(votes, "vote")}.`);
    };
    if (questions.length > 1) mergeChosen(questions, submit);
    else mergeSimilar(questions[0], state(), submit);
  }

  return { move, highlight, next, remove, reply, mute, merge };
}
