// The highlighted question or else the poll, as large as it fits, and under it the top questions that have room.
/** @import { LiveState } from "../client/index.js" */
/** @import { Poll, Question } from "../client/types.js" */
import { byVotes } from "../client/index.js";
import { $, h, patch } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { featuredPoll, pollOption } from "../ui/polls.js";
import { number, plural } from "../ui/text.js";
import { badge, emptyState, userText } from "../ui/widgets.js";

const MOST_QUESTIONS = 8;
const ONE_COLUMN_UP_TO = 7;
const SMALLEST_SCALE = 0.3;

/** @param {LiveState} state */
export function drawStage(state) {
  const highlighted = state.questions.get(state.session.highlighted ?? "");
  const poll = featuredPoll(state);
  const feature = highlighted ? highlightCard(highlighted) : poll && pollCard(poll, state.session.ended);
  patch($("feature"), feature);
  $("feature").hidden = !feature;

  const top = [...state.questions.values()]
    .filter((question) => question.status === "visible" && question !== highlighted)
    .sort(byVotes)
    .slice(0, MOST_QUESTIONS);
  patch($("top"), top.map(topRow));
  patch($("waiting"), !feature && top.length === 0 && nothingToShow(state));

  if (feature) fitFeature();
  hideOverflow();
}

/** @param {LiveState} state */
function nothingToShow({ session, questions }) {
  if (session.ended) return emptyState("check", "Thank you", "That’s all for this session.");
  if (questions.size) return emptyState("check", "All answered", "Anything else? Ask from your phone.");
  return emptyState(
    "chat",
    "What would you like to ask?",
    "Join from your phone. Questions appear here, and you vote on them.",
  );
}

/** @param {Question} question */
function highlightCard({ id, text, name, votes }) {
  return h(
    "div",
    { class: "card feature highlighted", "data-key": `question-${id}` },
    h(
      "p",
      { class: "meta" },
      badge("warm", "Now answering", "star"),
      h("bdi", {}, name ?? "Anonymous"),
      h("span", {}, plural(votes, "vote")),
    ),
    userText("p", "feature-text", text),
  );
}

/** @type {(poll: Poll, ended: boolean) => HTMLElement} */
function pollCard(poll, ended) {
  const open = poll.status === "open" && !ended;
  return h(
    "div",
    { class: "card feature", "data-key": `poll-${poll.id}` },
    h(
      "p",
      { class: "meta" },
      badge("accent", open ? "Live poll" : "Poll closed", "poll"),
      h("span", {}, poll.results ? plural(poll.results.voters, "answer") : open && "Answer on your phone"),
    ),
    userText("h2", "feature-text", poll.prompt),
    h(
      "div",
      { class: poll.options.length > ONE_COLUMN_UP_TO ? "options two" : "options" },
      poll.options.map((_, index) => pollOption(poll, index)),
    ),
  );
}

/** @param {Question} question */
function topRow({ id, text, name, votes }) {
  return h(
    "li",
    { class: "card top-row", "data-key": id },
    h("p", { class: "top-votes" }, icon("up"), number(votes), h("span", { class: "sr-only" }, " votes")),
    h("div", {}, userText("p", "top-text", text), name && h("bdi", { class: "top-name" }, name)),
  );
}

/** Steps the type down until the whole card is on the screen. */
function fitFeature() {
  const feature = $("feature");
  for (let scale = 1; scale >= SMALLEST_SCALE; scale -= 0.05) {
    feature.style.setProperty("--scale", scale.toFixed(2));
    if (feature.offsetHeight <= $("stage").clientHeight) return;
  }
}

/** Nobody scrolls a projector, so a question is shown whole or not at all. */
function hideOverflow() {
  const { bottom } = $("stage").getBoundingClientRect();
  const cut = [...$("top").children].filter((row) => row.getBoundingClientRect().bottom > bottom + 1);
  for (const row of cut) row.toggleAttribute("hidden", true);
}
