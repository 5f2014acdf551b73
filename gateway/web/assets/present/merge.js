// The two ways to merge duplicates: pick from suggestions, or pick which of a selection stays.
/** @import { LiveState } from "../client/index.js" */
/** @import { Question } from "../client/types.js" */
import { byVotes } from "../client/index.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { plural } from "../ui/text.js";
import { userText } from "../ui/widgets.js";
import { similarTo } from "./search.js";

const MOST_OFFERED = 8;
const EFFECT = "The others are hidden and their votes move over, with each person counted once. This can’t be undone.";

/** @typedef {(id: string, from: string[]) => Promise<void>} Merge */

/** @type {(type: string, questions: Question[]) => HTMLElement} */
const choices = (type, questions) =>
  h(
    "div",
    { class: "options", role: "group", "aria-labelledby": "dialog-title" },
    questions.map(({ id, text, votes }, index) =>
      h(
        "label",
        { class: "option" },
        h("input", { type, name: "id", value: id, checked: type === "radio" && index === 0 }),
        userText("span", "option-text", text),
        h("span", { class: "option-count" }, plural(votes, "vote")),
      ),
    ),
  );

/** @type {(questions: Question[], merge: Merge) => void} */
export function mergeChosen(questions, merge) {
  openDialog({
    title: `Merge ${plural(questions.length, "question")}: which wording stays?`,
    body: [choices("radio", [...questions].sort(byVotes).slice(0, MOST_OFFERED)), h("p", { class: "hint" }, EFFECT)],
    confirm: "Merge",
    submit(values) {
      const kept = String(values.get("id"));
      return merge(
        kept,
        questions.map(({ id }) => id).filter((id) => id !== kept),
      );
    },
  });
}

/** @type {(question: Question, state: LiveState, merge: Merge) => void} */
export function mergeSimilar(question, { questions }, merge) {
  const candidates = [...questions.values()].filter(({ id, status }) => id !== question.id && status !== "hidden");
  const similar = similarTo(question, candidates, MOST_OFFERED);
  const quote = userText("p", "quote", question.text);
  if (similar.length === 0) {
    const advice = "No other question uses similar words. To merge any, tick them in the list and choose Merge.";
    return void openDialog({ title: "No duplicates found", body: [quote, h("p", {}, advice)] });
  }
  openDialog({
    title: "Which of these ask the same?",
    body: [quote, choices("checkbox", similar), h("p", { class: "hint" }, `The question at the top stays. ${EFFECT}`)],
    confirm: "Merge",
    async submit(values) {
      if (!values.has("id")) throw new Error("Tick at least one question.");
      await merge(question.id, values.getAll("id").map(String));
    },
  });
}
