// Phones sleep, networks change and servers restart.
import assert from "node:assert/strict";
import { test } from "node:test";
import { useStage, WALL } from "../support/browser.js";
import * as ui from "../support/pages.js";
import { startRelay } from "../support/relay.js";
import { eventually } from "../support/wait.js";

const { ask, askBox, comeOnline, expectList, expectText, press, see, voteButton } = ui;
const stage = useStage({ durable: true });

async function phoneBehindRelay(t) {
  const [session, relay] = [await stage.server.session(), await startRelay(t, stage.server)];
  const phone = await stage.audience({ audienceUrl: relay.via(session.audienceUrl) });
  return { session, relay, phone };
}

test("a phone sleeps through three questions and a deletion, and wakes to the server's list", async (t) => {
  const { session, relay, phone } = await phoneBehindRelay(t);
  const doomed = await session.ask("Doomed");
  await expectList(phone, ["Doomed"]);
  const devtools = await phone.context().newCDPSession(phone);
  await devtools.send("Page.setWebLifecycleState", { state: "frozen" });
  relay.goDown();
  for (const text of ["One", "Two", "Three"]) await session.ask(text);
  await session.owner.deleteQuestion(doomed.id);
  relay.down = false;
  await devtools.send("Page.setWebLifecycleState", { state: "active" });
  await expectList(phone, await session.texts());
});

test("a phone that changes network keeps its identity and votes, and counts once", async (t) => {
  const { session, relay, phone } = await phoneBehindRelay(t);
  await ask(phone, "Mine");
  await voteButton(phone, "Mine").tap();
  await eventually(async () => (await session.owner.questions()).questions[0].votes, 1);
  relay.freeze(); // The server still holds the old socket while the new one opens.
  await comeOnline(phone);
  await session.owner.ask({ text: "On mobile data" });
  await expectList(phone, ["Mine", "On mobile data"]);
  assert.equal(await voteButton(phone, "Mine").getAttribute("aria-pressed"), "true");
  await see(ui.row(phone, "Mine"), "Yours");
  assert.deepEqual((await session.owner.read()).state.audience, { active: 1, joined: 1 });
});

test("a restart while someone types or sends keeps the draft, and makes one question", async () => {
  const session = await stage.server.session();
  const phone = await stage.audience(session);
  await askBox(phone).fill("Half a thou");
  await stage.server.stop();
  await see(phone, "You’re offline");
  await askBox(phone).pressSequentially("ght");
  await press(phone, "Send");
  await see(phone, "Your question is saved");
  await stage.server.start();
  await comeOnline(phone);
  await expectList(phone, ["Half a thought"]);
  assert.deepEqual([await askBox(phone).inputValue(), await session.texts()], ["", ["Half a thought"]]);
});

test("a send whose answer is lost is finished after a restart and a reload, as one question", async (t) => {
  const { session, relay, phone } = await phoneBehindRelay(t);
  relay.loseAnswer = /^HTTP\/1.1 20.[^]*Only once/;
  await ui.type(phone, "Only once");
  await see(phone, "Your question is saved");
  await phone.goto("about:blank");
  await stage.server.stop();
  await stage.server.start();
  relay.loseAnswer = undefined;
  await phone.goto(relay.via(session.audienceUrl));
  await see(phone, "Your question is in.");
  assert.deepEqual(await session.texts(), ["Only once"]);
});

test("vote, reload, vote: never more than one vote, even after joining again by code", async () => {
  const session = await stage.server.session();
  await session.owner.ask({ text: "Popular" });
  const votes = async () => (await session.owner.questions()).questions[0].votes;
  const phone = await stage.audience(session);
  await voteButton(phone, "Popular").tap();
  await eventually(votes, 1);
  await phone.reload();
  await phone.locator(".vote[aria-pressed=true]").tap();
  await eventually(votes, 0);
  await voteButton(phone, "Popular").tap();
  await eventually(votes, 1);

  await phone.goto(stage.server.url);
  await ui.joinByCode(phone, session.code);
  await expectText(phone.locator(".vote[aria-pressed=true]"), "1");
  assert.equal((await session.owner.read()).state.audience.joined, 1);
});

test("the projector says when it is stale, and recovers", async (t) => {
  const [session, relay] = [await stage.server.session(), await startRelay(t, stage.server)];
  const projector = await stage.open(relay.via(await session.projectorUrl()), WALL);
  await see(projector, "Scan to join");
  relay.goDown();
  await see(projector, "Connection lost. Last updated at");
  await session.ask("While you were away");
  relay.down = false;
  await comeOnline(projector);
  await expectList(projector, ["While you were away"]);
  assert.equal(await projector.getByText("Connection lost").count(), 0);
});

test("a session that has expired says so, and is no longer offered", async () => {
  const session = await stage.server.session();
  const presenter = await stage.presenter(session);
  await session.owner.update({ ttl_seconds: 1 });
  await see(presenter, "This session is gone");
  await presenter.getByRole("link", { name: "Create a session" }).click();
  await see(presenter, "None yet.");
  await see(await stage.open(session.audienceUrl), "This invitation has expired");
});
