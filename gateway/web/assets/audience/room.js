// A participant's view of a session.
/** @import { LiveState, SessionClient, Stream } from "../client/index.js" */
/** @import { Reaction } from "../client/types.js" */
/** @import { Recent } from "../ui/recents.js" */
import { $, h, patch } from "../ui/dom.js";
import { announceArrivals, showOffline } from "../ui/feedback.js";
import { follow, plenum, showNotice, showRefusal, showView } from "../ui/page.js";
import { float, REACTIONS } from "../ui/reactions.js";
import { saveRecent } from "../ui/recents.js";
import { number } from "../ui/text.js";
import { button } from "../ui/widgets.js";
import { startComposer } from "./composer.js";
import { joinAgain } from "./join.js";
import { startPolls } from "./polls.js";
import { startQuestions } from "./questions.js";

/** @typedef {{ api: SessionClient, stream: Stream, redraw(): void }} Room */

/** @param {Recent} seat */
export function takePart(seat) {
  const api = plenum.session(seat.id, seat.token);
  const { stream, redraw } = follow(api, {
    draw,
    offline: showOffline,
    refused(error) {
      if (error.code === "unauthorized") showRemoved(seat);
      else showRefusal(error, seat.token, h("a", { class: "button primary", href: "./" }, "Join a session"));
    },
  });
  const room = { api, stream, redraw };
  const questions = startQuestions(room);
  const drawPolls = startPolls(room);
  const drawComposer = startComposer(room, questions.showAsked);
  startReactions(api);
  showView("loading");

  let shownTitle = "";

  /** @param {LiveState} state */
  function draw(state) {
    const { session, audience, mine } = state;
    if (!shownTitle) {
      showView("room");
      $("title").focus();
      announceArrivals(() => stream.state?.questions.keys() ?? []);
    }
    if (shownTitle !== session.title) {
      shownTitle = session.title;
      document.title = `${session.title} · Plenum`;
      saveRecent({ ...seat, title: session.title });
    }
    questions.list.steady(() => {
      patch($("title"), session.title);
      $("count").hidden = !session.show_count || session.ended;
      patch($("count-text"), `${number(audience.active)} here`);
      $("reactions").hidden = session.ended || mine.muted;
      drawComposer(state);
      drawPolls(state);
      questions.draw(state);
    });
  }
}

/**
 * The seat is kept until they choose, so that a reload does not bring a removed crowd back.
 * @param {Recent} seat
 */
function showRemoved(seat) {
  showNotice(
    "people",
    "You were removed from this session",
    "That happens when a moderator clears a flood of newcomers, and it can catch real people too. You can join again, but your votes and answers are gone.",
    button("Join again", () => joinAgain(seat), { class: "button primary" }),
    h("a", { class: "link", href: "./" }, "Join another session"),
  );
}

/** @param {SessionClient} api */
function startReactions(api) {
  const kinds = /** @type {Reaction[]} */ (Object.keys(REACTIONS));
  const buttons = kinds.map((kind, index) => {
    const onclick = () => {
      float($("sky"), kind, (index + 0.5) / kinds.length);
      api.react(kind).catch(() => {}); // A lost reaction is not worth an interruption.
    };
    return h("button", { type: "button", "aria-label": REACTIONS[kind].label, onclick }, REACTIONS[kind].emoji);
  });
  $("reactions").append(...buttons);
}
