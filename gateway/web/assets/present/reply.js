// The dialog for a written reply.
/** @import { SessionClient } from "../client/index.js" */
/** @import { Question } from "../client/types.js" */
import { PlenumError } from "../client/index.js";
import { openDialog } from "../ui/dialog.js";
import { h, patch } from "../ui/dom.js";
import { MOST_CHARACTERS } from "../ui/text.js";
import { userText } from "../ui/widgets.js";

/**
 * @param {SessionClient} api
 * @param {Question} question
 * @param {(reply: string, replaces: string | null) => Promise<void>} save
 */
export function openReply(api, question, save) {
  /** The reply that this person has seen, and so may replace. */
  let seen = question.reply ?? null;
  const rival = h("div", { class: "reply", hidden: true });

  async function showRival() {
    seen = (await api.question(question.id)).reply ?? null;
    rival.hidden = false;
    patch(
      rival,
      h("strong", {}, seen ? "Saving again replaces this reply" : "The reply has been removed"),
      seen && userText("p", "", seen),
    );
  }

  const hint = `Up to ${MOST_CHARACTERS} characters, shown to all who can see the question. Empty it to remove it.`;
  openDialog({
    title: "Reply in writing",
    body: [
      userText("p", "quote", question.text),
      rival,
      h("label", { class: "field" }, "Your reply", h("textarea", { name: "reply", rows: 4, dir: "auto" }, seen)),
      h("p", { class: "hint" }, hint),
    ],
    confirm: "Save reply",
    async submit(values) {
      const reply = String(values.get("reply")).replaceAll("\r\n", "\n").trim();
      if (reply === (seen ?? "")) return;
      try {
        await save(reply, seen);
      } catch (error) {
        if (error instanceof PlenumError && error.code === "conflict") await showRival();
        throw error;
      }
    },
  });
}
