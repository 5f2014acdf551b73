import { h } from "./dom.js";

const DAY = 86_400;
const LIFETIMES = { "1 day": DAY, "1 week": 7 * DAY, "30 days": 30 * DAY, "90 days": 90 * DAY, "400 days": 400 * DAY };

/**
 * Radio buttons named `ttl_seconds`. A new session starts on an empty value, which leaves the choice to the server.
 * @param {number} [current] a session's lifetime in seconds
 */
export function lifetimeChoices(current) {
  /** @type {[string, number | undefined][]} */
  const choices = Object.entries(LIFETIMES);
  if (!choices.some(([, value]) => value === current)) choices.unshift([current ? "As before" : "Default", current]);
  return choices.map(([label, value]) =>
    h(
      "label",
      {},
      h("input", { type: "radio", name: "ttl_seconds", value: value ?? "", checked: value === current }),
      h("span", {}, label),
    ),
  );
}
