import { h } from "./dom.js";

const DAY = 86_400;
const LIFETIMES = { "1 day": DAY, "1 week": 7 * DAY, "30 days": 30 * DAY, "90 days": 90 * DAY };

/**
 * Radio buttons named `ttl_seconds`, set to the shortest lifetime of at least `seconds`.
 * @param {number} seconds
 */
export function lifetimeChoices(seconds = DAY) {
  const chosen = Object.values(LIFETIMES).find((lifetime) => lifetime >= seconds);
  return Object.entries(LIFETIMES).map(([label, value]) =>
    h(
      "label",
      {},
      h("input", { type: "radio", name: "ttl_seconds", value, checked: value === chosen }),
      h("span", {}, label),
    ),
  );
}
