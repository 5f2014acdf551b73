// Gets a participant's token: from an earlier visit, an invite, or a typed code.
/** @import { Join } from "../client/types.js" */
/** @import { Recent } from "../ui/recents.js" */
import { PlenumError } from "../client/index.js";
import { onSubmit } from "../ui/dialog.js";
import { $, field } from "../ui/dom.js";
import { fragment, plenum, setFragment, showView } from "../ui/page.js";
import { showingProof } from "../ui/proving.js";
import { findRecent, forgetRecent, recentLink, recents, saveRecent } from "../ui/recents.js";
import { spacedCode } from "../ui/text.js";

const CODE_DIGITS = 9;

/** @returns {Promise<Recent>} */
export function join() {
  const invite = fragment().get("invite");
  const code = fragment().get("code");
  const known = earlierVisit(invite ? { invite } : { code: code ?? "" });
  if (known) return Promise.resolve(known);

  return new Promise((resolve) => {
    /** @type {HTMLFormElement} */
    const form = $("join-form");
    onSubmit(form, $("join-problem"), async () => {
      const entry = invite && $("code-field").hidden ? { invite } : { code: typedCode() };
      try {
        resolve(await enter(entry, field("passcode").value || undefined));
      } catch (error) {
        showView("join");
        askAgain(error, "invite" in entry);
      }
    });
    field("code").oninput = groupDigits;
    field("code").value = spacedCode(code ?? "");
    $("code-field").hidden = !!invite;

    const recent = recents().slice(0, 5);
    $("recent-list").append(...recent.map(recentLink));
    $("recents").hidden = recent.length === 0;

    if (invite || code) form.dispatchEvent(new Event("submit", { cancelable: true }));
    else showView("join");
  });
}

/**
 * Joins as a new person, by the invite or code that gave this seat.
 * @param {Recent} seat
 */
export function joinAgain({ token, invite, code }) {
  forgetRecent(token);
  setFragment(invite ? { invite } : { code: code ?? "" });
  location.reload();
}

/** @param {Join} entry */
function earlierVisit({ invite, code }) {
  return recents().find(
    (seat) => seat.role === "participant" && (invite ? seat.invite === invite : seat.code === code),
  );
}

/** @type {(entry: Join, passcode?: string) => Promise<Recent>} */
async function enter(entry, passcode) {
  // Someone who typed the code before may scan the invite now, so the latest token is worth offering.
  const earlier = earlierVisit(entry) ?? recents().find(({ role }) => role === "participant");
  const { session_id: id, token } = await showingProof([$("join-status"), $("loading-status")], (options) =>
    plenum.join({ ...entry, passcode }, earlier?.token, options),
  );
  // The server has judged a token that it was offered, and replaced it if its holder had been removed.
  const kept = earlier?.id === id ? undefined : findRecent(id, "participant")?.token;
  /** @type {Recent} */
  const seat = { id, role: "participant", token: kept ?? token, ...entry };
  saveRecent(seat);
  setFragment(/** @type {Record<string, string>} */ (entry));
  return seat;
}

/** @type {(error: unknown, invited: boolean) => void} */
function askAgain(error, invited) {
  const code = error instanceof PlenumError ? error.code : "";
  if (code === "passcode_required" || code === "wrong_passcode") {
    const asked = !$("passcode-field").hidden;
    $("passcode-field").hidden = false;
    field("passcode").focus();
    field("passcode").select();
    if (!asked) return;
  } else if (invited && (code === "wrong_code" || code === "session_not_found")) {
    $("code-field").hidden = false;
    throw new Error("This invitation has expired or is incomplete. Enter the code on the screen instead.");
  }
  throw error;
}

/** The server reads any script's digits, so all that is left to do here is to count them. */
function typedCode() {
  const digits = field("code").value.match(/\p{Nd}/gu) ?? [];
  if (digits.length === CODE_DIGITS) return digits.join("");
  field("code").focus();
  throw new Error(`A code has nine digits${digits.length ? `, and this has ${digits.length}` : ""}.`);
}

/**
 * Spaces the code as the projector does, but only while typing at its end, where that can't move the caret.
 * @param {Event} event
 */
function groupDigits(event) {
  const input = field("code");
  const { inputType, isComposing } = /** @type {InputEvent} */ (event);
  if (isComposing || !inputType?.startsWith("insert") || input.selectionStart !== input.value.length) return;
  if (/^[\d\s-]*$/.test(input.value)) input.value = spacedCode(input.value.replace(/\D/g, ""));
}
