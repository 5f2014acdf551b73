// The audience's list: top, newest and mine.
/** @import { LiveState } from "../client/index.js" */
/** @import { Question } from "../client/types.js" */
/** @import { Room } from "./room.js" */
import { byNewest, byVotes } from "../client/index.js";
import { openDialog } from "../ui/dialog.js";
import { $, h, patch } from "../ui/dom.js";
import { announce, attempt, toast } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";
import { LiveList } from "../ui/list.js";
import { number, plural } from "../ui/text.js";
import { badge, button, byline, emptyState, userText, writtenReply } from "../ui/widgets.js";
import { Intents } from "./intents.js";

const PAGE = 100;
const TABS = { top: "Top", newest: "Newest", mine: "Mine" };

/** @typedef {keyof typeof TABS} Tab */

/** @param {Room} room */
export function startQuestions({ api, stream, redraw }) {
  /** @type {Tab} */
  let tab = "top";
  /** How far the list is known to be whole, and where the rest begins. */
  let reach = { limit: PAGE, page: /** @type {string | null | undefined} */ (undefined) };
  /** @type {LiveState} */
  let state;
  /** @type {Set<string>} Own questions beyond the snapshot that have been asked for. */
  const sought = new Set();
  /** @type {string | null} */
  let highlighted = null;

  /** @type {Intents<{ voted: boolean, votes: number }>} */
  const votes = new Intents((id, { voted }) => api.vote(id, voted), redraw);
  /** @param {string} id */
  const find = (id) => state.questions.get(id) ?? state.mine.pending.find((question) => question.id === id);
  const list = new LiveList($("questions"), $("catch-up"), { find, row, redraw });

  stream.listen(({ snapshot }) => {
    if (!snapshot) return;
    reach = { limit: PAGE, page: undefined };
    sought.clear();
  });

  /** @param {Tab} chosen */
  function choose(chosen) {
    tab = chosen;
    reach = { limit: PAGE, page: undefined };
    list.resort();
  }

  async function showMore() {
    const from = reach;
    const sort = tab === "top" ? "top" : "newest";
    const page = from.page ?? (await stream.load({ sort }));
    const next = page && (await stream.load({ sort, page }));
    if (reach === from) reach = { limit: next ? from.limit + PAGE : Infinity, page: next };
    redraw();
  }

  function ownQuestions() {
    const { asked, pending, merged } = state.mine;
    const ids = new Set([...asked, ...Object.values(merged), ...pending.map(({ id }) => id)]);
    const missing = [...ids].filter((id) => !find(id) && !sought.has(id));
    if (tab === "mine" && missing.length) {
      for (const id of missing) sought.add(id);
      attempt(stream.load({ mine: true, sort: "newest" }));
    }
    return { count: ids.size, questions: [...ids].flatMap((id) => find(id) ?? []).sort(byNewest) };
  }

  /** @param {LiveState} current */
  function draw(current) {
    state = current;
    const own = ownQuestions();
    const all = [...state.questions.values()].sort(tab === "top" ? byVotes : byNewest);
    const waiting = own.questions.filter(({ status }) => status === "pending");
    const shown = tab === "mine" ? own.questions : [...waiting, ...all.slice(0, reach.limit)];

    const tabs = /** @type {Tab[]} */ (Object.keys(TABS)).map((name) =>
      h(
        "button",
        { type: "button", "aria-pressed": name === tab, onclick: () => choose(name) },
        TABS[name],
        name === "mine" && own.count > 0 && h("span", { class: "tally" }, number(own.count)),
      ),
    );
    patch($("tabs"), tabs);
    list.show(shown);
    const more = tab !== "mine" && all.length >= reach.limit;
    patch(
      $("list-end"),
      list.order.length === 0 ? nothingYet() : more && button("Show more", () => attempt(showMore())),
    );
    drawHighlight();
  }

  function nothingYet() {
    if (tab === "mine")
      return emptyState("chat", "You haven’t asked anything", "Your questions and their status appear here.");
    if (state.session.ended) return emptyState("chat", "No questions", "None were published in this session.");
    return emptyState("chat", "No questions yet", "Be the first to ask. You don’t have to give a name.");
  }

  function drawHighlight() {
    const question = state.questions.get(state.session.highlighted ?? "");
    $("highlight").hidden = !question;
    patch(
      $("highlight-body"),
      question && [userText("p", "highlight-text", question.text), h("p", { class: "meta" }, byline(question))],
    );
    // Emptied too, or the words of a question since hidden would linger there.
    if ((question?.id ?? null) !== highlighted) announce(question ? `Now answering: ${question.text}` : "");
    highlighted = question?.id ?? null;
  }

  /** @param {Question} question */
  function row(question) {
    const { id, status } = question;
    const own = status === "pending" || state.mine.asked.includes(id);
    return h(
      "div",
      { class: `card question ${status}` },
      h(
        "div",
        { class: "question-body" },
        h("div", { id: `text-${id}` }, userText("p", "question-text", question.text)),
        writtenReply(question),
        h(
          "p",
          { class: "meta" },
          byline(question),
          own && status !== "pending" && badge("accent", "Yours"),
          Object.values(state.mine.merged).includes(id) && badge("accent", "Yours was merged into this", "merge"),
          status === "pending" && badge("warm", "Waiting for review", "clock"),
          status === "answered" && badge("good", "Answered", "check"),
          own && button("Withdraw", () => withdraw(question), { class: "link", "aria-describedby": `text-${id}` }),
        ),
      ),
      status !== "pending" && voteButton(question),
    );
  }

  /** @param {Question} question */
  function voteButton({ id, votes: stored }) {
    const { voted, votes: count } = votes.get(id) ?? { voted: state.mine.voted.includes(id), votes: stored };
    const attributes = {
      type: "button",
      class: "vote",
      disabled: state.session.ended,
      "aria-pressed": voted,
      "aria-label": `Upvote, ${plural(count, "vote")}`,
      "aria-describedby": `text-${id}`,
      onclick: () => votes.set(id, { voted: !voted, votes: Math.max(0, count + (voted ? -1 : 1)) }),
    };
    return h("button", attributes, icon("up"), number(count));
  }

  /** @param {Question} question */
  function withdraw({ id, text }) {
    openDialog({
      title: "Withdraw your question?",
      body: [
        userText("p", "quote", text),
        h("p", {}, "It is deleted for everyone, along with its votes."),
        h(
          "p",
          {},
          "But if it has been answered, has a reply or has others merged into it, or the session has ended, it stays, without your name.",
        ),
      ],
      confirm: "Withdraw",
      danger: true,
      async submit() {
        list.dismiss([id]);
        await api.deleteQuestion(id);
        toast("Your question was withdrawn.");
      },
    });
  }

  /**
   * In a long list a new question would land out of sight, at the bottom of Top.
   * @param {Question} question
   */
  function showAsked({ status }) {
    if (tab === "top" && status !== "pending" && list.order.length > 3) choose("newest");
  }

  return { list, draw, showAsked };
}
