// What every page shares: the client, the address bar, and following a stream.
/** @import { PlenumError, LiveState, SessionClient, Stream } from "../client/index.js" */
/** @import { Icon } from "./icons.js" */
import { Plenum } from "../client/index.js";
import { $, h } from "./dom.js";
import { drawIcons, icon } from "./icons.js";
import { forgetRecent } from "./recents.js";

const OFFLINE_GRACE_MS = 1_500;
const CLOCKS_EVERY_MS = 30_000;

export const plenum = new Plenum({ url: new URL(".", location.href) });

export const fragment = () => new URLSearchParams(location.hash.slice(1));

/** @param {Record<string, string>} fields */
export function setFragment(fields) {
  const hash = String(new URLSearchParams(fields));
  history.replaceState(history.state, "", location.pathname + location.search + (hash && `#${hash}`));
}

export function startPage() {
  drawIcons();
  // Another link to this page differs only in its fragment, which by itself loads nothing.
  addEventListener("hashchange", () => location.reload());
}

/**
 * Shows one of the page's top-level views.
 * @param {string} id
 */
export function showView(id) {
  for (const view of document.querySelectorAll("body > .view")) view.toggleAttribute("hidden", view.id !== id);
}

/**
 * Replaces the page with a dead end, and a way out of it.
 * @type {(name: Icon, title: string, advice: string, ...rest: Node[]) => void}
 */
export function showNotice(name, title, advice, ...rest) {
  const heading = h("h1", { tabindex: -1 }, title);
  const notice = h("main", { class: "view notice", id: "notice" }, icon(name), heading, h("p", {}, advice), rest);
  document.body.replaceChildren(notice);
  document.body.removeAttribute("class");
  document.title = `${title} · Plenum`;
  heading.focus();
}

/**
 * Says why a token no longer works, and forgets it if it never will again.
 * @type {(error: PlenumError, token: string, ...wayOut: Node[]) => void}
 */
export function showRefusal({ code, message }, token, ...wayOut) {
  if (code === "session_not_found" || code === "link_revoked") forgetRecent(token);
  if (code === "session_not_found") {
    showNotice("clock", "This session is gone", "It has expired, or its host has erased it.", ...wayOut);
  } else if (code === "link_revoked") {
    showNotice("lock", "This link was revoked", "Ask the session’s host for a new one.", ...wayOut);
  } else if (code === "unauthorized") {
    showNotice("lock", "This link doesn’t work", "Check that all of it was copied, or ask for a new one.", ...wayOut);
  } else {
    showNotice("alert", "This session can’t be opened", message, ...wayOut);
  }
}

/** Retry options for what a page can't start without. */
export const patiently = {
  retries: Infinity,
  onRetry: () => void ($("loading-status").textContent = "The server can’t be reached. Still trying…"),
};

/**
 * Watches a session, and draws it no more often than the device can afford.
 * @param {SessionClient} api
 * @param {{ draw(state: LiveState): void, refused(error: PlenumError): void, offline(is: boolean): void }} page
 * @returns {{ stream: Stream, redraw(): void }}
 */
export function follow(api, { draw, refused, offline }) {
  const stream = api.watch();
  let restUntil = 0;
  let drawTimer = 0;
  let offlineTimer = 0;

  function redraw() {
    clearTimeout(drawTimer);
    drawTimer = 0;
    if (!stream.state || stream.status === "closed") return;
    const start = performance.now();
    draw(stream.state);
    const end = performance.now();
    restUntil = end + Math.min(500, Math.max(80, 4 * (end - start)));
  }

  stream.listen(() => {
    if (stream.status !== "offline") {
      clearTimeout(offlineTimer);
      offlineTimer = 0;
      offline(false);
    } else if (!stream.state) patiently.onRetry();
    else offlineTimer ||= setTimeout(offline, OFFLINE_GRACE_MS, true);
    if (stream.error) refused(stream.error);
    drawTimer ||= setTimeout(redraw, restUntil - performance.now());
  });
  setInterval(redraw, CLOCKS_EVERY_MS);
  addEventListener("online", () => stream.wake());
  addEventListener("offline", () => stream.wake());
  document.addEventListener("visibilitychange", () => document.hidden || stream.wake());
  return { stream, redraw };
}
