// The side panel: the invitation, the audience, and the switches.
/** @import { Desk } from "./main.js" */
import { $, patch } from "../ui/dom.js";
import { attempt } from "../ui/feedback.js";
import { floatCrowd } from "../ui/reactions.js";
import { number } from "../ui/text.js";
import { startChart } from "./chart.js";
import { followHistory } from "./history.js";
import { purgeRecent } from "./purge.js";
import { copy, download } from "./share.js";
import { startSurge } from "./surge.js";

/** @typedef {"moderation" | "paused" | "locked" | "show_count"} Switch */

/** @param {Desk} desk */
export function startRoom(desk) {
  const { api, stream, state, redraw } = desk;
  const history = followHistory(desk);
  const drawChart = startChart(desk, history);
  const drawSurge = startSurge(desk, history);
  const switches = [...$("switches").querySelectorAll("input")];
  /** @type {Set<HTMLInputElement>} Switches that keep their new position until the stream has caught up. */
  const moving = new Set();

  for (const input of switches) {
    input.onchange = async () => {
      moving.add(input);
      if (await attempt(api.update({ [input.name]: input.checked }))) return;
      moving.delete(input);
      redraw();
    };
  }
  stream.listen(({ events, snapshot }) => {
    if (snapshot || events.some(({ type }) => type === "session")) moving.clear();
    if (stream.status === "live") floatCrowd($("sky"), events);
  });
  $("copy-invite").onclick = () => copy(desk.joinUrl);
  $("save-qr").onclick = () => attempt(api.qr().then((qr) => download(qr, state().session.title, "qr.svg")));
  $("purge").onclick = () => purgeRecent(desk);

  return () => {
    const { session, audience } = state();
    patch($("active"), number(audience.active));
    patch($("joined"), number(audience.joined));
    $("passcode-note").hidden = !session.has_passcode;
    for (const input of switches) if (!moving.has(input)) input.checked = session[/** @type {Switch} */ (input.name)];
    drawChart();
    drawSurge();
  };
}
