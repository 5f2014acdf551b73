// Getting things out of the page: to the clipboard, and to files.
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";

const KEEP_BLOB_MS = 60_000;

/** @param {string} link */
export async function copy(link) {
  const copied = navigator.clipboard?.writeText(link).then(
    () => true,
    () => false,
  );
  if ((await copied) || copyOnPlainHttp(link)) return toast("Link copied.");
  const input = h("input", { type: "text", readonly: true, value: link, "aria-labelledby": "dialog-title" });
  openDialog({ title: "Copy this link", body: input });
  input.select();
}

/**
 * There is no clipboard API without HTTPS, and the old command copies only a selection.
 * @param {string} text
 */
function copyOnPlainHttp(text) {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const source = h("textarea", { class: "sr-only", readonly: true }, text);
  focused.parentElement?.append(source);
  source.select();
  const copied = document.execCommand("copy");
  source.remove();
  focused.focus();
  return copied;
}

/** @type {(blob: Blob, title: string, ending: string) => void} */
export function download(blob, title, ending) {
  const words = title.toLowerCase().match(/[\p{L}\p{M}\p{N}]{1,20}/gu) ?? ["plenum"];
  const href = URL.createObjectURL(blob);
  h("a", { href, download: [...words.slice(0, 6), ending].join("-") }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_BLOB_MS);
}
