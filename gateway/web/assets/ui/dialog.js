// Modal forms. One stays open, with all that was typed, until its work has succeeded.
/** @import { Child } from "./dom.js" */
import { h } from "./dom.js";
import { reason } from "./feedback.js";
import { button } from "./widgets.js";

/** @param {HTMLDialogElement} dialog */
export function showModal(dialog) {
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}

/**
 * @param {object} form
 * @param {string} form.title
 * @param {Child} form.body
 * @param {string} [form.confirm] the main button's label; without one the dialog only informs
 * @param {boolean} [form.danger]
 * @param {(values: FormData) => Promise<unknown>} [form.submit]
 */
export function openDialog({ title, body, confirm, danger, submit }) {
  const problem = h("p", { class: "problem", role: "alert" });
  const actions = h(
    "div",
    { class: "dialog-actions" },
    button(confirm ? "Cancel" : "Close", () => dialog.close()),
    confirm && h("button", { class: `button ${danger ? "danger" : "primary"}` }, confirm),
  );
  const form = h("form", { class: "stack" }, h("h2", { id: "dialog-title" }, title), body, problem, actions);
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { class: "dialog", "aria-labelledby": "dialog-title" }, form);
  onSubmit(form, problem, async (values) => {
    await submit?.(values);
    dialog.close();
  });
  showModal(dialog);
  return dialog;
}

/**
 * Runs one submission at a time, and shows its error in `problem`.
 * @type {(form: HTMLFormElement, problem: HTMLElement, work: (values: FormData) => Promise<unknown>) => void}
 */
export function onSubmit(form, problem, work) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.hasAttribute("data-busy")) return;
    form.toggleAttribute("data-busy", true);
    problem.textContent = "";
    try {
      await work(new FormData(form));
    } catch (error) {
      problem.textContent = reason(error);
    } finally {
      form.removeAttribute("data-busy");
    }
  };
}
