/** @import { NewPoll, Poll } from "../client/types.js" */
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { button } from "../ui/widgets.js";

const MOST_OPTIONS = 20;

/** @type {(name: string, label: string, checked?: boolean) => HTMLElement} */
const toggle = (name, label, checked = false) =>
  h(
    "label",
    { class: "switch" },
    h("span", {}, label),
    h("input", { type: "checkbox", role: "switch", name, checked }),
  );

/**
 * @param {Poll | undefined} model a poll to start from
 * @param {(poll: NewPoll) => Promise<unknown>} create
 */
export function openPollForm(model, create) {
  const options = h("div", { class: "options" });
  const add = button("Add an option", () => addOption("").focus(), { icon: "plus", class: "button quiet" });

  /** @param {string} value */
  function addOption(value) {
    const label = `Option ${options.childElementCount + 1}`;
    const input = h("input", {
      type: "text",
      name: "option",
      value,
      dir: "auto",
      autocomplete: "off",
      "aria-label": label,
      placeholder: label,
    });
    options.append(input);
    add.hidden = options.childElementCount >= MOST_OPTIONS;
    return input;
  }

  (model?.options ?? ["", ""]).forEach(addOption);
  openDialog({
    title: "New poll",
    body: [
      h(
        "label",
        { class: "field" },
        "Question",
        h("input", {
          type: "text",
          name: "prompt",
          value: model?.prompt,
          required: true,
          dir: "auto",
          autocomplete: "off",
        }),
      ),
      options,
      h("div", {}, add),
      h(
        "div",
        {},
        toggle("multiple", "Allow several choices", model?.multiple),
        toggle("show_results", "Show results to the audience", model?.show_results),
        toggle("open", "Open it now"),
      ),
    ],
    confirm: "Create poll",
    async submit(values) {
      const filled = values
        .getAll("option")
        .map(String)
        .filter((option) => option.trim());
      if (filled.length < 2) throw new Error("A poll needs at least two options.");
      const [multiple, show_results, open] = ["multiple", "show_results", "open"].map((name) => values.has(name));
      await create({ prompt: String(values.get("prompt")), options: filled, multiple, show_results, open });
    },
  });
}
