// The page at `/present`, for owners and moderators.
/** @import { LiveState, PlenumError, SessionClient, Stream } from "../client/index.js" */
/** @import { Recent } from "../ui/recents.js" */
import { $, h, patch } from "../ui/dom.js";
import { announceArrivals, showOffline } from "../ui/feedback.js";
import { showInvite } from "../ui/invite.js";
import {
  follow,
  fragment,
  patiently,
  plenum,
  setFragment,
  showNotice,
  showRefusal,
  showView,
  startPage,
} from "../ui/page.js";
import { findRecent, recentLink, recents, saveRecent } from "../ui/recents.js";
import { recallInTab, rememberInTab } from "../ui/storage.js";
import { drawHeader } from "./header.js";
import { startPolls } from "./polls.js";
import { startQuestions } from "./questions.js";
import { startRoom } from "./room.js";
import { startSettings } from "./settings.js";
import { undoing } from "./undo.js";

/**
 * What each part of the page works with.
 * @typedef {object} Desk
 * @property {SessionClient} api
 * @property {Stream} stream
 * @property {() => LiveState} state
 * @property {boolean} owner
 * @property {string} joinUrl
 * @property {() => void} redraw
 * @property {ReturnType<typeof undoing>} undo
 */

const newSession = () => h("a", { class: "button primary", href: "create" }, "Create a session");

/** @param {SessionClient} api */
async function present(api) {
  const { role } = await api.read(patiently);
  if (role !== "owner" && role !== "moderator") {
    return showNotice("lock", "This is not a presenter’s link", "Ask the session’s host for a moderator link.");
  }
  /** @type {Recent} */
  const recent = { id: api.id, role, token: api.token };
  const { join_url: joinUrl } = await showInvite(api);
  const { stream, redraw } = follow(api, {
    draw,
    offline: showOffline,
    refused: (error) => showRefusal(error, api.token, newSession()),
  });
  /** @type {Desk} */
  const desk = {
    api,
    stream,
    redraw,
    joinUrl,
    undo: undoing(api, () => questions.list.resort()),
    owner: role === "owner",
    state: () => /** @type {LiveState} */ (stream.state),
  };
  if (!desk.owner) for (const part of document.querySelectorAll("[data-owner]")) part.toggleAttribute("hidden", true);
  startSections(redraw);
  const questions = startQuestions(desk);
  const parts = [() => drawHeader(desk), startRoom(desk), startPolls(desk), startSettings(desk), questions.draw];

  /** @type {LiveState["session"] | undefined} */
  let saved;

  /** @param {LiveState} state */
  function draw({ session }) {
    if (!saved) announceArrivals(() => desk.state().questions.keys());
    if (saved !== session) saveRecent({ ...recent, title: session.title, expires_at: session.expires_at });
    saved = session;
    showView("desk");
    patch($("role"), desk.owner ? "Host" : "Moderator");
    questions.list.steady(() => parts.forEach((drawPart) => drawPart()));
  }
}

/** @param {() => void} redraw */
function startSections(redraw) {
  const buttons = [...$("sections").querySelectorAll("button")];
  for (const chosen of buttons) {
    chosen.onclick = () => {
      for (const button of buttons) button.setAttribute("aria-pressed", String(button === chosen));
      $("desk").dataset.section = chosen.value;
      scrollTo(0, 0);
      redraw();
    };
  }
}

/**
 * The token moves from the address bar into the tab's history, because presenters share their screens.
 * @param {string} id
 * @returns {string | undefined}
 */
function takeToken(id) {
  const slot = `token:${id}`;
  const token =
    fragment().get("token") ?? recallInTab(slot) ?? (findRecent(id, "owner") ?? findRecent(id, "moderator"))?.token;
  rememberInTab(slot, token);
  setFragment({ session: id });
  return token;
}

function offerRecents() {
  const hosted = recents().filter(({ role }) => role !== "participant");
  const advice = hosted.length ? "Pick up where you left off." : "Open your host or moderator link, or start afresh.";
  showNotice("screen", "Which session?", advice, h("ul", { class: "recents" }, hosted.map(recentLink)), newSession());
}

startPage();
const id = fragment().get("session");
const token = id && takeToken(id);
if (id && token)
  present(plenum.session(id, token)).catch((/** @type {PlenumError} */ error) =>
    showRefusal(error, token, newSession()),
  );
else offerRecents();
