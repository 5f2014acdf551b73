// How a poll looks, to anyone.
/** @import { LiveState } from "../client/index.js" */
/** @import { Poll } from "../client/types.js" */
import { byNewest } from "../client/index.js";
import { h } from "./dom.js";
import { number } from "./text.js";
import { userText } from "./widgets.js";

/**
 * One option, over a bar for its share of the voters.
 * @type {(poll: Poll, index: number, input?: HTMLElement) => HTMLElement}
 */
export function pollOption({ options, results }, index, input) {
  const count = results?.counts[index] ?? 0;
  const share = results?.voters ? Math.round((100 * count) / results.voters) : 0;
  const leads = results && count > 0 && count === Math.max(...results.counts);
  return h(
    input ? "label" : "div",
    { class: leads ? "option leads" : "option" },
    h("span", { class: "option-bar", style: `width: ${share}%` }),
    input,
    userText("span", "option-text", options[index]),
    results && h("span", { class: "option-count" }, number(count)),
    results && h("strong", { class: "option-share" }, `${share}%`),
  );
}

/**
 * The poll in front of the room: the newest open one, or else the newest of all while its results are shown.
 * @param {LiveState} state
 */
export function featuredPoll({ polls }) {
  const asked = [...polls.values()].filter(({ status }) => status !== "draft").sort(byNewest);
  return asked.find(({ status }) => status === "open") ?? (asked[0]?.show_results ? asked[0] : undefined);
}
