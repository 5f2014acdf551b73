// Counting and formatting, as a person would.

export const MOST_CHARACTERS = 500;

const segmenter = Intl.Segmenter && new Intl.Segmenter();

/**
 * Grapheme clusters, as the server counts them. A browser that can't count them leaves the limit to the server.
 * @type {(text: string) => number}
 */
export const countCharacters = (text) => (segmenter ? [...segmenter.segment(text.trim())].length : 0);

const numbers = new Intl.NumberFormat();

/** @type {(count: number) => string} */
export const number = (count) => numbers.format(count);

/** @type {(count: number, one: string, many?: string) => string} */
export const plural = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

/** @type {(count: number) => string} */
export const people = (count) => plural(count, "person", "people");

/** @type {(code: string) => string} */
export const spacedCode = (code) => code.replace(/\d{3}(?=\d)/g, "$& ");

/** @type {(time: string | number) => string} */
export const clockTime = (time) => new Date(time).toLocaleTimeString([], { timeStyle: "short" });

/** @param {string | number} time */
export function dateAndTime(time) {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleString([], { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
}

/**
 * To the second if it was today, and otherwise with its date.
 * @param {string} time
 */
export function exactTime(time) {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString() : dateAndTime(time);
}

/** @param {string} time */
export function timeAgo(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return `${plural(Math.floor(minutes / (24 * 60)), "day")} ago`;
}
