// The sessions that this browser has joined or hosts, and its tokens for them.

import { h } from "./dom.js";
import { recall, remember } from "./storage.js";
import { dateAndTime } from "./text.js";
import { badge, userText } from "./widgets.js";

/** @typedef {"owner" | "moderator" | "participant"} Role */

/**
 * @typedef {object} Recent
 * @property {string} id
 * @property {Role} role
 * @property {string} token
 * @property {string} [title]
 * @property {string} [expires_at] as last seen; activity moves it on, so it is no reason to drop a token
 * @property {string | null} [code]
 * @property {string | null} [invite]
 */

const MOST_KEPT = 200;

/** @returns {Recent[]} the latest first */
export const recents = () => recall("recents") ?? [];

/** @type {(id: string, role: Role) => Recent | undefined} */
export const findRecent = (id, role) => recents().find((recent) => recent.id === id && recent.role === role);

/** @param {Recent} recent */
export function saveRecent(recent) {
  const others = recents().filter(({ id, role }) => id !== recent.id || role !== recent.role);
  remember("recents", [{ ...findRecent(recent.id, recent.role), ...recent }, ...others].slice(0, MOST_KEPT));
}

/** @param {string} token */
export function forgetRecent(token) {
  remember(
    "recents",
    recents().filter((recent) => recent.token !== token),
  );
}

/** @param {Recent} recent */
export function recentLink({ id, role, token, title, code, invite, expires_at }) {
  const href =
    role === "participant"
      ? `#${new URLSearchParams(invite ? { invite } : { code: code ?? "" })}`
      : `present#${new URLSearchParams({ session: id, token })}`;
  const until =
    expires_at && Date.parse(expires_at) > Date.now() ? `Kept until ${dateAndTime(expires_at)}` : "May have expired";
  const label = { owner: "Host", moderator: "Moderator", participant: "Rejoin" }[role];
  return h(
    "li",
    {},
    h(
      "a",
      { class: "recent card", href },
      h(
        "span",
        {},
        userText("span", "recent-title", title ?? "A session"),
        role !== "participant" && h("small", {}, until),
      ),
      badge(role === "participant" ? "plain" : "accent", label),
    ),
  );
}
