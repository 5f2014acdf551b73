// Polls, as a participant answers them. A tap is an answer, and another tap changes it.
/** @import { LiveState } from "../client/index.js" */
/** @import { Poll } from "../client/types.js" */
/** @import { Room } from "./room.js" */
import { byNewest } from "../client/index.js";
import { $, h, patch } from "../ui/dom.js";
import { announce, toast } from "../ui/feedback.js";
import { featuredPoll, pollOption } from "../ui/polls.js";
import { plural } from "../ui/text.js";
import { badge, button, userText } from "../ui/widgets.js";
import { Intents } from "./intents.js";

/** @type {(room: Room) => (state: LiveState) => void} */
export function startPolls({ api, redraw }) {
  /** @type {Intents<number[]>} */
  const answers = new Intents((id, choices) => api.answer(id, choices), redraw);
  /** @type {Set<string> | undefined} */
  let seenOpen;

  /** @type {(state: LiveState, poll: Poll) => HTMLElement} */
  function card({ session, mine }, poll) {
    const { id, multiple, results } = poll;
    const open = poll.status === "open" && !session.ended;
    const stored = mine.answers[id] ?? [];
    const chosen = answers.get(id) ?? stored;
    const options = poll.options.map((_, index) => {
      const checked = chosen.includes(index);
      const others = multiple ? chosen.filter((choice) => choice !== index) : [];
      const onchange = () => answers.set(id, checked ? others : [...others, index].sort((a, b) => a - b));
      const type = multiple ? "checkbox" : "radio";
      return pollOption(poll, index, h("input", { type, name: `poll-${id}`, checked, disabled: !open, onchange }));
    });

    let status = multiple ? "Choose all that apply" : "Choose one";
    if (!open) status = results ? "Final results" : "The host hasn’t shared the results";
    else if (String(chosen) !== String([...stored].sort((a, b) => a - b))) status = "Saving…";
    else if (chosen.length) status = "Saved. You can change it.";

    return h(
      "div",
      { class: "card poll", "data-key": id, role: "group", "aria-labelledby": `prompt-${id}` },
      h(
        "p",
        { class: "meta" },
        open ? badge("accent", "Live poll", "poll") : badge("plain", "Closed poll", "poll"),
        results && h("span", {}, plural(results.voters, "answer")),
      ),
      h("div", { id: `prompt-${id}` }, userText("h2", "poll-prompt", poll.prompt)),
      h("div", { class: "options" }, options),
      h(
        "p",
        { class: "meta" },
        h("span", {}, status),
        open && chosen.length > 0 && button("Clear", () => answers.set(id, []), { class: "link" }),
      ),
    );
  }

  /** @param {Poll} poll */
  function pointOut({ prompt }) {
    if (scrollY > $("polls").offsetTop) toast("A poll has opened.", { label: "Show", run: () => scrollTo(0, 0) });
    else announce(`A poll has opened: ${prompt}`);
  }

  return (state) => {
    const polls = [...state.polls.values()].sort(byNewest);
    const featured = featuredPoll(state);
    const open = polls.filter(({ status }) => status === "open");
    const current = polls.filter((poll) => poll === featured || open.includes(poll));
    const earlier = polls.filter((poll) => !current.includes(poll));
    patch(
      $("polls"),
      current.map((poll) => card(state, poll)),
    );
    patch(
      $("earlier-polls"),
      earlier.map((poll) => card(state, poll)),
    );
    patch($("earlier-count"), plural(earlier.length, "closed poll"));
    $("earlier").hidden = earlier.length === 0;

    const opened = open.find(({ id }) => seenOpen && !seenOpen.has(id));
    if (opened) pointOut(opened);
    seenOpen = new Set(open.map(({ id }) => id));
  };
}
