// Cases that take real time: the client's and the proxy's own timeouts, at full length.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { PHONE, useStage } from "../support/browser.js";
import { BEHIND_A_PROXY, REFUSE_EVENTS, startNginx, STRIP_UPGRADE } from "../support/nginx.js";
import { ask, expectList, listed } from "../support/pages.js";
import { startRelay } from "../support/relay.js";
import { eventually } from "../support/wait.js";

const stage = useStage(BEHIND_A_PROXY);

/** A phone, and the sockets and event streams that it has opened. */
async function watchedPhone(url, { invite }) {
  const dials = [];
  function prepare(page) {
    page.on("websocket", () => dials.push("websocket"));
    page.on("request", (request) => request.url().endsWith("/events") && dials.push("sse"));
  }
  return { dials, phone: await stage.audience({ audienceUrl: `${url}#invite=${invite}` }, { ...PHONE, prepare }) };
}

test("idle streams outlast nginx's 60 s timeout, over a socket and over events", async (t) => {
  const session = await stage.server.session();
  const socket = await watchedPhone(await startNginx(t, stage.server), session);
  const events = await watchedPhone(await startNginx(t, stage.server, [STRIP_UPGRADE]), session);
  await sleep(70_000);
  await session.owner.ask({ text: "Still there?" });
  for (const { phone } of [socket, events]) await expectList(phone, ["Still there?"]);
  assert.deepEqual([socket.dials, events.dials], [["websocket"], ["websocket", "sse"]]);
});

test("behind a proxy that strips Upgrade and refuses events, the page polls", async (t) => {
  const session = await stage.server.session({ moderation: true });
  const { phone } = await watchedPhone(await startNginx(t, stage.server, [STRIP_UPGRADE, REFUSE_EVENTS]), session);
  const poll = phone.waitForRequest((request) => request.url().endsWith(session.id));
  await ask(phone, "By polling");
  await poll;
  await session.owner.updateQuestion((await session.ask("From another")).id, { status: "visible" });
  await expectList(phone, ["By polling", "From another"]);
});

test("when packets vanish with no close, a page redials within 45 s", async (t) => {
  const [session, relay] = [await stage.server.session(), await startRelay(t, stage.server)];
  const { phone, dials } = await watchedPhone(relay.url, session);
  relay.freeze();
  await session.ask("Said into the void");
  await eventually(() => listed(phone), ["Said into the void"], 45_000);
  assert.deepEqual(dials, ["websocket", "websocket"]);
});
