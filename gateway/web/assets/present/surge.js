// The sign that many people joined at once. Only staff can tell a hall from a script, so it asks them.
/** @import { History } from "./history.js" */
/** @import { Desk } from "./main.js" */
import { $, h, patch } from "../ui/dom.js";
import { announce } from "../ui/feedback.js";
import { recall, remember } from "../ui/storage.js";
import { exactTime, people } from "../ui/text.js";
import { button } from "../ui/widgets.js";
import { purgeSurge } from "./purge.js";

/** @type {(desk: Desk, history: History) => () => void} */
export function startSurge(desk, history) {
  const slot = `surge-dismissed:${desk.api.id}`;

  /** @param {string} since */
  function dismiss(since) {
    remember(slot, Date.parse(since));
    desk.redraw();
  }

  return () => {
    const sign = $("surge");
    const { surge } = history.latest;
    const wasHidden = sign.hidden;
    sign.hidden = !surge || Date.parse(surge.since) <= (recall(slot) ?? 0);
    if (!surge || sign.hidden) return;
    const news = `A surge: ${people(surge.joined)} joined since ${exactTime(surge.since)}`;
    if (wasHidden) announce(news);
    patch(
      sign,
      h("p", {}, h("strong", {}, news), h("small", {}, "If that was your audience scanning the code, dismiss this.")),
      h(
        "div",
        { class: "actions" },
        button("Remove them", () => purgeSurge(desk, history, surge.since), { class: "button risky", icon: "trash" }),
        button("Dismiss", () => dismiss(surge.since)),
      ),
    );
  };
}
