// The ask box. The draft and its idempotency key are saved before a send, so that nothing is lost or asked twice.
/** @import { LiveState } from "../client/index.js" */
/** @import { Question } from "../client/types.js" */
/** @import { Room } from "./room.js" */
import { newKey, PlenumError } from "../client/index.js";
import { onSubmit } from "../ui/dialog.js";
import { $, field, isComposing, patch } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { recall, remember } from "../ui/storage.js";
import { countCharacters, MOST_CHARACTERS, plural } from "../ui/text.js";

const COUNT_FROM = 400;

/** @typedef {{ text: string, name: string, key?: string, sending?: boolean }} Draft */

/** @type {(room: Room, onAsked: (question: Question) => void) => (state: LiveState) => void} */
export function startComposer({ api, redraw }, onAsked) {
  /** @type {HTMLFormElement} */
  const form = $("ask-form");
  const [text, name] = [field("ask-text"), field("ask-name")];
  const slot = `draft:${api.id}`;
  /** @type {Draft} */
  let draft = recall(slot) ?? { text: "", name: "" };
  const submit = () => form.dispatchEvent(new Event("submit", { cancelable: true }));

  /** @param {Draft} changed */
  function save(changed) {
    draft = changed;
    remember(slot, draft.text || draft.name ? draft : undefined);
    drawDraft();
  }

  function drawDraft() {
    const count = countCharacters(draft.text);
    patch($("ask-count"), count >= COUNT_FROM && `${count} / ${MOST_CHARACTERS}`);
    $("ask-count").classList.toggle("over", count > MOST_CHARACTERS);
    text.readOnly = name.readOnly = !!draft.sending;
    patch($("ask-send"), draft.sending ? "Sending…" : "Send");
    if (!draft.sending) $("ask-waiting").hidden = true;
  }

  async function send() {
    const excess = countCharacters(draft.text) - MOST_CHARACTERS;
    if (!draft.text.trim()) throw new Error("Type your question first.");
    if (excess > 0) throw new Error(`That’s ${plural(excess, "character")} over the limit of ${MOST_CHARACTERS}.`);

    save({ ...draft, key: draft.key ?? newKey(), sending: true });
    const sending = new AbortController();
    $("ask-stop").onclick = () => {
      sending.abort();
      text.focus();
    };
    const onRetry = () => void ($("ask-waiting").hidden = false);
    const retry = { key: draft.key, retries: Infinity, signal: sending.signal, onRetry };
    try {
      const question = await api.ask({ text: draft.text, name: draft.name.trim() || undefined }, retry);
      toast(question.status === "pending" ? "Sent for review." : "Your question is in.");
      onAsked(question);
    } catch (error) {
      // `gone` means that an earlier try arrived, and the question has since been removed.
      if (!(error instanceof PlenumError && error.code === "gone")) {
        save({ ...draft, sending: false });
        if (sending.signal.aborted) return;
        throw error;
      }
      toast("Your question arrived, and has since been removed.");
    }
    text.value = "";
    save({ text: "", name: draft.name });
    redraw();
  }

  text.value = draft.text;
  name.value = draft.name;
  form.oninput = () => {
    $("ask-problem").textContent = "";
    save({ text: text.value, name: name.value });
  };
  text.onkeydown = (event) => {
    // On a touch keyboard Enter is the only way to a new line, and Send is at hand.
    if (event.key !== "Enter" || event.shiftKey || isComposing(event) || matchMedia("(pointer: coarse)").matches)
      return;
    event.preventDefault();
    submit();
  };
  onSubmit(form, $("ask-problem"), send);
  drawDraft();
  if (draft.sending) submit();

  return (state) => {
    const closed = whyClosed(state);
    patch($("ask-closed"), closed);
    // What someone has typed stays in reach, even when it can't be sent.
    form.hidden = !!closed && !draft.text && !form.contains(document.activeElement);
    $("ask-moderated").hidden = !state.session.moderation;
  };
}

/** @param {LiveState} state */
function whyClosed({ session, mine }) {
  if (session.ended) return "This session has ended. You can still read its questions and results.";
  if (mine.muted) return "A moderator has muted you. You can still vote and answer polls.";
  if (session.paused) return "The host has paused new questions. You can still vote.";
}
