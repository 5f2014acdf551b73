// Telling people what happened: toasts for the eye, and calm announcements for screen readers.
import { $, h, patch } from "./dom.js";
import { plural } from "./text.js";
import { button } from "./widgets.js";

const ARRIVALS_EVERY_MS = 20_000;

let toastTimer = 0;

/** @type {(message: string, action?: { label: string, run(): unknown }) => void} */
export function toast(message, action) {
  const area = $("toast");
  if (!area) return; // A notice has replaced the page.
  const dismiss = () => area.replaceChildren();
  const expire = () => {
    if (area.matches(":hover, :focus-within")) toastTimer = setTimeout(expire, 1000);
    else dismiss();
  };
  const act = () => {
    dismiss();
    action?.run();
  };
  area.replaceChildren(h("div", { class: "toast" }, h("span", {}, message), action && button(action.label, act)));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(expire, action ? 10_000 : 4_000);
}

/** @type {(error: unknown) => string} */
export const reason = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Shows why `work` failed, if it does.
 * @param {Promise<unknown>} work
 * @returns {Promise<boolean>} whether it succeeded
 */
export async function attempt(work) {
  try {
    await work;
    return true;
  } catch (error) {
    toast(reason(error));
    return false;
  }
}

/** @param {string} message */
export function announce(message) {
  $("announcer")?.replaceChildren(message);
}

/** @param {boolean} offline */
export function showOffline(offline) {
  const area = $("connection");
  if (area) patch(area, offline && h("p", { class: "offline" }, "You’re offline. Reconnecting…"));
}

/**
 * Sums up new questions now and then, since reading each one out would drown everything else.
 * @param {() => Iterable<string>} ids of the questions now held
 */
export function announceArrivals(ids) {
  let known = new Set(ids());
  setInterval(() => {
    const held = new Set(ids());
    const arrived = [...held].filter((id) => !known.has(id)).length;
    known = held;
    if (arrived) announce(plural(arrived, "new question"));
  }, ARRIVALS_EVERY_MS);
}
