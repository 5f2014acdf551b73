// Small pieces that every page draws.
/** @import { Question } from "../client/types.js" */
/** @import { Icon } from "./icons.js" */
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { timeAgo } from "./text.js";

const MOST_LINES = 8;

/**
 * Someone's words, in their own direction. Line breaks are kept unless there are enough to flood a list.
 * @type {(tag: "p" | "span" | "h2" | "h3", className: string, text: string) => HTMLElement}
 */
export const userText = (tag, className, text) =>
  h(tag, { class: `user-text ${className}${text.split("\n").length > MOST_LINES ? "" : " lines"}`, dir: "auto" }, text);

/** @type {(label: string, onclick: (event: MouseEvent) => unknown, options?: { icon?: Icon } & Record<string, unknown>) => HTMLElement} */
export const button = (label, onclick, { icon: name, ...attributes } = {}) =>
  h("button", { type: "button", class: "button", onclick, ...attributes }, name && icon(name), h("span", {}, label));

/** @type {(tone: "accent" | "warm" | "good" | "bad" | "plain", label: string, name?: Icon) => HTMLElement} */
export const badge = (tone, label, name) => h("span", { class: `badge ${tone}` }, name && icon(name), label);

/** @type {(name: Icon, title: string, advice: string) => HTMLElement} */
export const emptyState = (name, title, advice) =>
  h("div", { class: "empty" }, icon(name), h("p", { class: "empty-title" }, title), h("p", {}, advice));

/** @type {(question: Question) => HTMLElement[]} */
export const byline = ({ name, created_at }) => [
  h("bdi", { class: "author" }, name ?? "Anonymous"),
  h("time", { datetime: created_at }, timeAgo(created_at)),
];

/** @type {(question: Question) => HTMLElement | undefined} */
export const writtenReply = ({ reply }) =>
  reply ? h("div", { class: "reply" }, h("strong", {}, "Reply from the host"), userText("p", "", reply)) : undefined;
