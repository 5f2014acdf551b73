// Single-key shortcuts. They can be switched off, since speech input sets them off by accident.
/** @import { BulkAction, Question } from "../client/types.js" */
/** @import { LiveList } from "../ui/list.js" */
/** @import { Desk } from "./main.js" */
/** @import { Moderation } from "./moderation.js" */
/** @import { OnStage } from "./on-stage.js" */
import { openDialog } from "../ui/dialog.js";
import { $, h, isComposing } from "../ui/dom.js";
import { attempt } from "../ui/feedback.js";
import { recall, remember } from "../ui/storage.js";
import { MOVES } from "./moderation.js";

const TYPING = "textarea, select, input:not([type=checkbox]), dialog *";

/**
 * @param {Desk} desk
 * @param {object} view
 * @param {Moderation} view.act
 * @param {LiveList<Question>} view.list
 * @param {(id: string) => Question | undefined} view.find
 * @param {(id: string) => void} view.toggle
 * @param {Set<string>} view.selected
 * @param {OnStage} view.onStage
 */
export function startShortcuts({ api, state, undo }, { act, list, find, toggle, selected, onStage }) {
  /** @type {(run: (question: Question) => unknown) => () => unknown} */
  const onFocused = (run) => () => {
    const question = find(list.focused ?? "");
    return question && run(question);
  };
  /** @type {(run: (questions: Question[]) => unknown) => () => unknown} The ticked ones, or else the focused one. */
  const onChosen = (run) => () => {
    const questions = [...(selected.size ? selected : [list.focused ?? ""])].flatMap((id) => find(id) ?? []);
    return questions.length && run(questions);
  };
  /** @param {BulkAction[]} actions */
  const moveTo = (...actions) =>
    onChosen((questions) => {
      const { status } = questions[0];
      const move = MOVES[status].find(({ to }) => actions.includes(to));
      return move && act.move(questions, status, move);
    });
  function nextTab() {
    const current = $("tabs").querySelector("[aria-pressed=true]");
    /** @type {HTMLElement} */ (current?.nextElementSibling ?? $("tabs").firstElementChild).click();
  }

  /** @type {Record<string, [string, () => unknown]>} */
  const shortcuts = {
    j: ["Down a question", () => list.moveFocus(1)],
    k: ["Up a question", () => list.moveFocus(-1)],
    a: ["Approve or restore", moveTo("visible", "restore")],
    h: ["Highlight", onFocused((question) => act.highlight(question, question.id !== onStage.shown()))],
    d: ["Mark as answered", moveTo("answered")],
    n: ["Answered, highlight the next", onStage.next],
    x: ["Hide", moveTo("hidden")],
    z: ["Undo", undo.undo],
    r: ["Reply", onFocused(act.reply)],
    s: ["Select", onFocused(({ id }) => toggle(id))],
    m: ["Merge or find duplicates", onChosen(act.merge)],
    Delete: ["Delete", onChosen(act.remove)],
    t: ["Next tab", nextTab],
    u: ["Update the order", () => list.resort()],
    "/": ["Search", () => $("search").focus()],
    p: ["Pause or resume questions", () => attempt(api.update({ paused: !state().session.paused }))],
    "?": ["This list", help],
  };

  function help() {
    const rows = Object.entries(shortcuts).map(([key, [label]]) =>
      h("div", {}, h("dt", {}, h("kbd", {}, key)), h("dd", {}, label)),
    );
    const checked = !recall("shortcuts-off");
    const onchange = () => remember("shortcuts-off", recall("shortcuts-off") ? undefined : true);
    openDialog({
      title: "Keyboard shortcuts",
      body: [
        h("dl", { class: "keys" }, rows),
        h(
          "label",
          { class: "switch" },
          h("span", {}, "Use shortcuts"),
          h("input", { type: "checkbox", role: "switch", checked, onchange }),
        ),
      ],
    });
  }

  $("shortcuts").onclick = help;
  addEventListener("keydown", (event) => {
    const { key, target, ctrlKey, metaKey, altKey, repeat } = event;
    if (!Object.hasOwn(shortcuts, key) || ctrlKey || metaKey || altKey || isComposing(event)) return;
    if (!$("questions")?.offsetParent || recall("shortcuts-off")) return;
    if (target instanceof Element && target.matches(TYPING)) return;
    event.preventDefault();
    if (!repeat || key === "j" || key === "k") shortcuts[key][1]();
  });
}
