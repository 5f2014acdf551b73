// The card for the highlighted question, and moving on from it.
/** @import { Desk } from "./main.js" */
/** @import { Moderation } from "./moderation.js" */
import { $, h, patch } from "../ui/dom.js";
import { badge, button, userText } from "../ui/widgets.js";

/** A press this soon after one question has replaced another was meant for the one that has gone. */
const NOTICED_AFTER_MS = 700;

/** @typedef {ReturnType<typeof startOnStage>} OnStage */

/**
 * @param {Desk} desk
 * @param {Moderation} act
 */
export function startOnStage({ state, redraw }, act) {
  /** @type {string | null} The highlighted question as last drawn, which is the one that staff mean. */
  let shown = null;
  let justChanged = false;
  let sending = false;
  let timer = 0;

  async function next() {
    if (sending || justChanged) return;
    sending = true;
    const moved = await act.next(shown);
    sending = false;
    if (moved) rest(); // The answer may come before the stream's news of it.
    redraw();
  }

  function rest() {
    justChanged = true;
    clearTimeout(timer);
    timer = setTimeout(() => {
      justChanged = false;
      redraw();
    }, NOTICED_AFTER_MS);
  }

  function draw() {
    const { questions, session } = state();
    if (shown && session.highlighted && shown !== session.highlighted) rest();
    shown = session.highlighted;
    const question = questions.get(shown ?? "");
    $("on-stage").hidden = !question;
    if (!question) return patch($("on-stage"));
    patch(
      $("on-stage"),
      h("div", {}, badge("warm", "Now answering", "star"), userText("p", "highlight-text", question.text)),
      h(
        "div",
        { class: "actions" },
        button("Next question", next, {
          class: "button primary",
          icon: "check",
          title: "Marks this one answered, and highlights the top question",
          "aria-disabled": sending || justChanged,
        }),
        button("Clear", () => act.highlight(question, false)),
      ),
    );
  }

  return { draw, next, shown: () => shown };
}
