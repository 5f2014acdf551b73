// The title, the session's condition, and when it expires.
/** @import { Desk } from "./main.js" */
import { openDialog } from "../ui/dialog.js";
import { $, h, patch } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { lifetimeChoices } from "../ui/lifetimes.js";
import { dateAndTime, number } from "../ui/text.js";
import { badge, button } from "../ui/widgets.js";

const EXPIRES_SOON_MS = 3_600_000;

/** @param {Desk} desk */
export function drawHeader(desk) {
  const { session, audience } = desk.state();
  const soon = Date.parse(session.expires_at) - Date.now() < EXPIRES_SOON_MS;
  const expiry = dateAndTime(session.expires_at);
  document.title = `${session.title} · Presenter`;
  patch($("title"), session.title);
  patch(
    $("condition"),
    session.ended ? badge("plain", "Ended") : badge("good", `Live · ${number(audience.active)} here`),
    !session.ended && session.paused && badge("warm", "Questions paused"),
    session.locked && badge("warm", "Joining locked", "lock"),
    h("span", { id: "expiry" }, soon ? badge("bad", `Expires ${expiry}`, "clock") : `Kept until ${expiry}`),
    desk.owner && button("Extend", () => extend(desk), { class: "link" }),
  );
}

/** @param {Desk} desk */
function extend({ api, state }) {
  openDialog({
    title: "Keep this session for",
    body: [
      h(
        "div",
        { class: "choices", role: "radiogroup", "aria-labelledby": "dialog-title" },
        lifetimeChoices(state().session.ttl_seconds),
      ),
      h(
        "p",
        { class: "hint" },
        "The time starts again now, and with every question, vote or change. When it runs out, the session is deleted.",
      ),
    ],
    confirm: "Extend",
    async submit(values) {
      const { expires_at } = await api.update({ ttl_seconds: Number(values.get("ttl_seconds")) });
      toast(`Kept until ${dateAndTime(expires_at)}.`);
    },
  });
}
