// One question, as staff see it.
/** @import { Question } from "../client/types.js" */
/** @import { Desk } from "./main.js" */
/** @import { Moderation } from "./moderation.js" */
import { h, singleClick } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { number } from "../ui/text.js";
import { badge, button, byline, userText, writtenReply } from "../ui/widgets.js";
import { openMenu } from "./menu.js";
import { MOVES } from "./moderation.js";
import { purgeFrom } from "./purge.js";

/** @type {(desk: Desk, act: Moderation, question: Question, tick: { checked: boolean, onchange(): void }) => HTMLElement} */
export function questionRow(desk, act, question, tick) {
  const { id, status, votes, muted, merged_into } = question;
  const highlighted = desk.state().session.highlighted === id;
  const about = { "aria-describedby": `text-${id}` };

  const moves = (merged_into ? [] : MOVES[status]).map((move) =>
    button(
      move.label,
      singleClick(() => act.move([question], status, move)),
      {
        ...about,
        icon: move.icon,
        class: move.label === "Approve" ? "button soft" : "button quiet",
      },
    ),
  );
  const highlight = {
    ...about,
    icon: /** @type {const} */ ("star"),
    class: "button quiet",
    "aria-pressed": highlighted,
  };

  /** @param {MouseEvent} event */
  const more = ({ currentTarget }) =>
    openMenu(/** @type {HTMLElement} */ (currentTarget), [
      { label: question.reply ? "Edit reply" : "Reply", icon: "reply", run: () => act.reply(question) },
      status !== "hidden" && { label: "Find duplicates", icon: "merge", run: () => act.merge([question]) },
      { label: muted ? "Unmute author" : "Mute author", icon: "mute", run: () => act.mute(question) },
      { label: "Delete", icon: "trash", danger: true, run: () => act.remove([question]) },
      {
        label: "Delete this and all since",
        icon: "clock",
        danger: true,
        run: () => purgeFrom(desk, question),
      },
    ]);

  return h(
    "div",
    { class: `card staff-question${highlighted ? " highlighted" : ""}${tick.checked ? " selected" : ""}` },
    h("label", { class: "tick" }, h("input", { type: "checkbox", "aria-label": "Select", ...about, ...tick })),
    h(
      "div",
      { class: "staff-text", id: `text-${id}` },
      userText("p", "question-text", question.text),
      writtenReply(question),
    ),
    h("p", { class: "score" }, icon("up"), number(votes), h("span", { class: "sr-only" }, " votes")),
    h(
      "div",
      { class: "staff-foot" },
      h(
        "p",
        { class: "meta" },
        byline(question),
        muted && badge("bad", "Author muted", "mute"),
        merged_into && badge("plain", "Merged into another", "merge"),
      ),
      h(
        "div",
        { class: "actions" },
        status === "visible" &&
          button(
            "Highlight",
            singleClick(() => act.highlight(question, !highlighted)),
            highlight,
          ),
        moves,
        h(
          "button",
          {
            type: "button",
            class: "button quiet more",
            "aria-label": "More",
            "aria-haspopup": "dialog",
            ...about,
            onclick: more,
          },
          icon("more"),
        ),
      ),
    ),
  );
}
