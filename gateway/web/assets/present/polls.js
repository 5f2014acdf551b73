// Writing and running polls.
/** @import { Poll } from "../client/types.js" */
/** @import { Desk } from "./main.js" */
import { byNewest } from "../client/index.js";
import { openDialog } from "../ui/dialog.js";
import { $, h, patch } from "../ui/dom.js";
import { attempt } from "../ui/feedback.js";
import { featuredPoll, pollOption } from "../ui/polls.js";
import { plural } from "../ui/text.js";
import { badge, button, emptyState, userText } from "../ui/widgets.js";
import { openPollForm } from "./poll-form.js";

/** @param {Desk} desk */
export function startPolls({ api, state }) {
  /** A highlighted question would keep the poll off the projector. */
  async function makeWay() {
    const { highlighted } = state().session;
    if (highlighted) await api.highlight(highlighted, false);
  }

  /** @param {Poll} [model] */
  const write = (model) =>
    openPollForm(model, async (poll) => {
      await api.createPoll(poll);
      if (poll.open) attempt(makeWay());
    });

  /** @param {Poll} poll */
  function remove({ id, prompt }) {
    openDialog({
      title: "Delete this poll?",
      body: [userText("p", "quote", prompt), h("p", {}, "Its answers are deleted too.")],
      confirm: "Delete",
      danger: true,
      submit: () => api.deletePoll(id),
    });
  }

  /** @type {(poll: Poll, projected: boolean) => HTMLElement} */
  function card(poll, projected) {
    const { id, status, show_results } = poll;
    const { ended } = state().session;
    const about = { "aria-describedby": `prompt-${id}` };
    const open = () => attempt(api.updatePoll(id, { status: "open", expect: { status } }).then(makeWay));
    return h(
      "li",
      { class: "card poll", "data-key": id },
      h(
        "p",
        { class: "meta" },
        status === "open" && !ended ? badge("good", "Open") : badge("plain", status === "draft" ? "Draft" : "Closed"),
        projected && badge("accent", "On the projector", "screen"),
        h("span", {}, poll.multiple ? "Multiple choice" : "Single choice"),
        h("span", {}, plural(poll.results?.voters ?? 0, "answer")),
        h("span", {}, show_results ? "Results shown" : "Results hidden from the audience"),
      ),
      h("div", { id: `prompt-${id}` }, userText("h3", "poll-prompt", poll.prompt)),
      h(
        "div",
        { class: "options" },
        poll.options.map((_, index) => pollOption(poll, index)),
      ),
      h(
        "div",
        { class: "actions" },
        !ended &&
          (status === "open"
            ? button("Close poll", () => attempt(api.updatePoll(id, { status: "closed", expect: { status } })), about)
            : button(status === "draft" ? "Open poll" : "Reopen", open, {
                ...about,
                class: status === "draft" ? "button primary" : "button",
              })),
        button(
          show_results ? "Hide results" : "Show results",
          () => attempt(api.updatePoll(id, { show_results: !show_results })),
          about,
        ),
        !ended && button("Duplicate", () => write(poll), { ...about, class: "button quiet", icon: "copy" }),
        button("Delete", () => remove(poll), { ...about, class: "button quiet risky", icon: "trash" }),
      ),
    );
  }

  $("new-poll").onclick = () => write();

  return () => {
    const { session } = state();
    const polls = [...state().polls.values()].sort(byNewest);
    const projected = session.highlighted ? undefined : featuredPoll(state());
    $("new-poll").hidden = session.ended;
    $("poll-open").hidden = session.ended || !polls.some(({ status }) => status === "open");
    patch(
      $("polls"),
      polls.map((poll) => card(poll, poll === projected)),
    );
    patch(
      $("no-polls"),
      polls.length === 0 &&
        emptyState("poll", "No polls yet", "Write one ahead of time, and open it when you’re ready."),
    );
  };
}
