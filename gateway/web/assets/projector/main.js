// The page at `/projector`: how to join on one side, and the stage on the other.
/** @import { LiveState, PlenumError, SessionClient } from "../client/index.js" */
import { $, h, patch } from "../ui/dom.js";
import { showInvite } from "../ui/invite.js";
import {
  follow,
  fragment,
  patiently,
  plenum,
  setFragment,
  showNotice,
  showRefusal,
  showView,
  startPage,
} from "../ui/page.js";
import { floatCrowd } from "../ui/reactions.js";
import { clockTime, number } from "../ui/text.js";
import { keepAwake, offerFullScreen } from "./screen.js";
import { drawStage } from "./stage.js";

const HOW = "On the presenter’s page, choose Open projector.";

/** @param {SessionClient} api */
async function project(api) {
  const { role } = await api.read(patiently);
  if (role !== "projector") {
    setFragment({}); // Any other token is a secret, and the whole room can read this address bar.
    return showNotice("lock", "This is not a projector link", `Only those belong on a big screen. ${HOW}`);
  }
  await showInvite(api);

  let liveAt = Date.now();
  const { stream, redraw } = follow(api, {
    draw,
    refused: (error) => showRefusal(error, api.token),
    offline(is) {
      document.body.classList.toggle("stale", is);
      patch(
        $("connection"),
        is && h("p", { class: "stale-banner" }, `Connection lost. Last updated at ${clockTime(liveAt)}. Reconnecting…`),
      );
    },
  });
  stream.listen(({ events }) => {
    if (stream.status !== "live") return;
    liveAt = Date.now();
    floatCrowd($("sky"), events);
  });
  addEventListener("resize", redraw);
  keepAwake();
  offerFullScreen($("full-screen"));
}

/** @param {LiveState} state */
function draw(state) {
  const { session, audience } = state;
  showView("screen");
  document.title = `${session.title} · Projector`;
  patch($("title"), session.title);
  $("count").hidden = !session.show_count;
  patch($("count-text"), `${number(audience.active)} here`);
  $("screen").classList.toggle("shut", session.locked);
  patch($("join-heading"), session.locked ? "Joining is locked" : session.ended ? "Read it again" : "Scan to join");
  $("passcode-note").hidden = !session.has_passcode;
  patch($("state"), session.ended ? "This session has ended" : session.paused && "Questions are paused");
  drawStage(state);
}

startPage();
const [id, token] = [fragment().get("session"), fragment().get("token")];
if (id && token)
  project(plenum.session(id, token)).catch((/** @type {PlenumError} */ error) => showRefusal(error, token));
else showNotice("screen", "This screen needs a projector link", HOW);
