// Cleaning up after a flood.
/** @import { Desk } from "./main.js" */
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { plural } from "../ui/text.js";
import { button } from "../ui/widgets.js";

const MINUTE_MS = 60_000;

/** @type {(ms: number) => string} The form that a `datetime-local` field takes. */
const localTime = (ms) => new Date(ms - new Date(ms).getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 19);

/**
 * @param {Desk} desk
 * @param {number} [from] the time to propose
 */
export function openPurge({ api, state }, from = Date.now() - 5 * MINUTE_MS) {
  const since = h("input", {
    type: "datetime-local",
    step: 1,
    required: true,
    value: localTime(from),
    oninput: preview,
  });
  const effect = h("p", { role: "status" });

  function preview() {
    const start = Date.parse(since.value);
    const count = [...state().questions.values()].filter(({ created_at }) => Date.parse(created_at) >= start).length;
    effect.textContent = `This deletes ${plural(count, "question")}, and any that arrive before you confirm. It can’t be undone.`;
  }

  const presets = [1, 5, 15].map((minutes) =>
    button(`${minutes} min ago`, () => {
      since.value = localTime(Date.now() - minutes * MINUTE_MS);
      preview();
    }),
  );
  preview();
  openDialog({
    title: "Delete recent questions",
    body: [
      h("label", { class: "field" }, "Everything asked since", since),
      h("div", { class: "actions" }, presets),
      effect,
    ],
    confirm: "Delete",
    danger: true,
    async submit() {
      const { changed } = await api.purge(new Date(since.value));
      toast(`${plural(changed, "question")} deleted.`);
    },
  });
}
