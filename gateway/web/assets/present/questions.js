// The staff's list: its tabs, search and order.
/** @import { Question, QuestionStatus } from "../client/types.js" */
/** @import { Desk } from "./main.js" */
import { byAge, byNewest, byVotes } from "../client/index.js";
import { $, field, h, patch } from "../ui/dom.js";
import { LiveList } from "../ui/list.js";
import { number, plural } from "../ui/text.js";
import { emptyState } from "../ui/widgets.js";
import { keepComplete } from "./complete.js";
import { moderation } from "./moderation.js";
import { startOnStage } from "./on-stage.js";
import { questionRow } from "./question-row.js";
import { matcher } from "./search.js";
import { drawSelection } from "./selection.js";
import { startShortcuts } from "./shortcuts.js";

const ORDERS = { top: byVotes, newest: byNewest, oldest: byAge };

/** @type {Record<QuestionStatus, { label: string, order: keyof typeof ORDERS, empty: [string, string] }>} */
const TABS = {
  pending: {
    label: "Review",
    order: "oldest",
    empty: ["Nothing to review", "New questions wait here until you approve them."],
  },
  visible: {
    label: "Live",
    order: "top",
    empty: ["No open questions", "Share the code, and questions appear here as they’re asked."],
  },
  answered: {
    label: "Answered",
    order: "newest",
    empty: ["Nothing answered yet", "Mark a question as answered to move it here."],
  },
  hidden: {
    label: "Hidden",
    order: "newest",
    empty: ["Nothing hidden", "Only hosts and moderators see what is here."],
  },
};
const STATUSES = /** @type {QuestionStatus[]} */ (Object.keys(TABS));

/** @param {Desk} desk */
export function startQuestions(desk) {
  /** @type {QuestionStatus | undefined} */
  let tab;
  const orders = new Map(STATUSES.map((status) => [status, TABS[status].order]));
  let matches = matcher("");
  /** @type {Set<string>} */
  const selected = new Set();

  /** @param {string} id */
  function find(id) {
    const question = desk.state().questions.get(id);
    return question?.status === tab ? question : undefined;
  }

  /** @param {string} id */
  function toggle(id) {
    if (!selected.delete(id)) selected.add(id);
    desk.redraw();
  }

  /** @type {LiveList<Question>} */
  const list = new LiveList($("questions"), $("catch-up"), {
    find,
    redraw: desk.redraw,
    row: (question) =>
      questionRow(desk, act, question, { checked: selected.has(question.id), onchange: () => toggle(question.id) }),
  });
  const act = moderation(desk, list);
  const onStage = startOnStage(desk, act);
  const isComplete = keepComplete(desk);

  /** @param {QuestionStatus} status */
  function choose(status) {
    tab = status;
    selected.clear();
    field("order").value = orders.get(status) ?? "";
    list.resort();
  }

  field("order").onchange = () => {
    if (tab) orders.set(tab, /** @type {keyof typeof ORDERS} */ (field("order").value));
    list.resort();
  };
  field("search").oninput = () => {
    matches = matcher(field("search").value);
    selected.clear(); // Nothing may be acted on unseen.
    list.resort();
  };
  field("select-all").onchange = () => {
    const all = selected.size === 0;
    selected.clear();
    if (all) for (const id of list.order) selected.add(id);
    desk.redraw();
  };
  startShortcuts(desk, { act, list, find, toggle, selected, onStage });

  function draw() {
    const { questions, session } = desk.state();
    /** @type {Record<QuestionStatus, Question[]>} */
    const groups = { pending: [], visible: [], answered: [], hidden: [] };
    for (const question of questions.values()) if (matches(question)) groups[question.status]?.push(question);
    if (!tab) {
      tab = session.moderation && (groups.pending.length || !groups.visible.length) ? "pending" : "visible";
      field("order").value = TABS[tab].order;
    }

    const offered = STATUSES.filter(
      (status) => status !== "pending" || session.moderation || groups.pending.length || tab === status,
    );
    patch(
      $("tabs"),
      offered.map((status) => tabButton(status, groups[status].length)),
    );
    onStage.draw();
    const shown = groups[tab].sort(ORDERS[orders.get(tab) ?? "top"]);
    list.show(shown);
    patch(
      $("list-end"),
      !isComplete() && h("p", { class: "hint" }, "Loading the rest of the questions…"),
      list.order.length === 0 && nothingHere(tab),
    );
    patch(
      $("found"),
      field("search").value.trim() && `${plural(shown.length, "match", "matches")} in ${TABS[tab].label}`,
    );

    for (const id of selected) if (!find(id)) selected.delete(id);
    field("select-all").checked = selected.size > 0;
    field("select-all").indeterminate = selected.size > 0 && selected.size < shown.length;
    drawSelection(desk, act, tab, selected);
  }

  /** @type {(status: QuestionStatus, count: number) => HTMLElement} */
  const tabButton = (status, count) =>
    h(
      "button",
      { type: "button", "data-key": status, "aria-pressed": status === tab, onclick: () => choose(status) },
      TABS[status].label,
      h("span", { class: status === "pending" && count ? "tally urgent" : "tally" }, number(count)),
    );

  /** @param {QuestionStatus} status */
  function nothingHere(status) {
    if (field("search").value.trim())
      return emptyState("search", "No matches here", "Try other words, or another tab.");
    return emptyState(status === "pending" ? "check" : "chat", ...TABS[status].empty);
  }

  return { list, draw };
}
