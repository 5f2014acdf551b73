// The bar that acts on all ticked questions.
/** @import { QuestionStatus } from "../client/types.js" */
/** @import { Desk } from "./main.js" */
/** @import { Moderation } from "./moderation.js" */
import { $, h, patch } from "../ui/dom.js";
import { number } from "../ui/text.js";
import { button } from "../ui/widgets.js";
import { MOVES } from "./moderation.js";

/** @type {(desk: Desk, act: Moderation, status: QuestionStatus, selected: Set<string>) => void} */
export function drawSelection({ state, redraw }, act, status, selected) {
  const bar = $("selection");
  if (selected.size === 0 && bar.contains(document.activeElement)) $("select-all").focus({ preventScroll: true });
  bar.hidden = selected.size === 0;
  if (bar.hidden) return;

  const questions = () => [...selected].flatMap((id) => state().questions.get(id) ?? []);
  const clear = () => {
    selected.clear();
    redraw();
  };
  patch(
    bar,
    h("strong", {}, `${number(selected.size)} selected`),
    MOVES[status].map((move) => button(move.label, () => act.move(questions(), status, move), { icon: move.icon })),
    selected.size > 1 && status !== "hidden" && button("Merge", () => act.merge(questions()), { icon: "merge" }),
    button("Delete", () => act.remove(questions()), { icon: "trash", class: "button risky" }),
    button("Cancel", clear, { class: "button quiet" }),
  );
}
