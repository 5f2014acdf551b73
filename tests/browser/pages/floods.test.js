// Clearing a flood of questions, or of people.
import assert from "node:assert/strict";
import { test } from "node:test";
import { LAPTOP, useStage } from "../support/browser.js";
import * as ui from "../support/pages.js";
import { startRelay } from "../support/relay.js";
import { surge } from "../support/server.js";
import { eventually } from "../support/wait.js";

const { confirm, expectList, expectText, fromMenu, press, row, see } = ui;
const stage = useStage();
const joined = async ({ owner }) => (await owner.read()).state.audience.joined;

test("Delete this and all since takes exactly those, whatever the device's clock says", async () => {
  const session = await stage.server.session();
  for (const text of ["Honest", "Spam one", "Spam two"]) await session.ask(text);
  const prepare = (page) => page.clock.install({ time: Date.now() + 600_000 });
  const host = await stage.presenter(session, { ...LAPTOP, prepare });
  const purges = ui.bodiesSentTo(host, "/purge");
  await fromMenu(host, "Spam one", "Delete this and all since");
  await see(host, "This deletes 2 questions");
  await session.ask("Spam three");
  await see(host, "This deletes 3 questions");
  await confirm(host, "Delete");
  await see(host, "3 questions deleted.");
  assert.deepEqual(purges, [{ from: "2", joined: false }]);
  assert.deepEqual([await session.texts(), await joined(session)], [["Honest"], 4]);
});

test("someone removed with a flood is told, stays out through a reload, and rejoins with one tap", async () => {
  const session = await stage.server.session();
  await session.ask("Honest");
  await session.ask("Spam");
  const phone = await stage.audience(session);
  await ui.voteButton(phone, "Honest").tap();
  await ui.askBox(phone).fill("Half a thought");
  const host = await stage.presenter(session);
  await expectText(row(host, "Honest").locator(".score"), "1 votes");
  await fromMenu(host, "Spam", "Delete this and all since");
  await host.getByLabel("Also remove").check();
  await confirm(host, "Delete");
  await see(host, "1 question deleted, and 1 person removed.");
  await expectText(row(host, "Honest").locator(".score"), "0 votes");

  await see(phone, "You were removed");
  await phone.reload();
  await see(phone, "You were removed");
  assert.equal(await joined(session), 2);
  await press(phone, "Join again");
  await expectList(phone, ["Honest"]);
  assert.deepEqual([await ui.askBox(phone).inputValue(), await joined(session)], ["Half a thought", 3]);
});

test("a removed phone whose stream is silent learns of it from its next request, and may type the code", async (t) => {
  const [session, relay] = [await stage.server.session(), await startRelay(t, stage.server)];
  const spam = await session.owner.ask({ text: "Spam" });
  const phone = await stage.audience({ audienceUrl: relay.via(session.audienceUrl) });
  await phone.route("**/v1/**", async (route) => route.fulfill({ response: await route.fetch() }));
  relay.freeze();
  await session.owner.purge({ from: spam.id, joined: true });
  await ui.type(phone, "Anyone there?");
  await eventually(() => phone.getByText("You were removed").isVisible(), true, 10_000);

  relay.cut();
  await phone.goto(relay.url);
  await ui.joinByCode(phone, session.code);
  await phone.locator("#room").waitFor();
  assert.equal(await joined(session), 1);
});

test("staff see a surge, and one of them undoes it in one step", async () => {
  const session = await stage.server.session();
  const honest = await session.ask("Honest");
  const [host, moderator] = [await stage.presenter(session), await stage.presenter(session)];
  const reads = ui.bodiesSentTo(host, "/audience");
  await host.waitForTimeout(1_000); // A join within a second of the surge is part of it.
  const bots = await surge(session);
  await Promise.all(bots.slice(-20).map((bot) => bot.vote(honest.id)));
  await bots.at(-1).ask({ text: "Spam" });
  const caught = (await session.owner.audience()).surge.joined;

  for (const page of [host, moderator]) await press(page.locator("#surge"), "Remove them");
  await see(host.getByRole("dialog"), new RegExp(`${caught} people.*1 question`));
  await confirm(host, "Remove them");
  await see(host, `1 question deleted, and ${caught} people removed.`);
  assert.deepEqual([await joined(session), (await session.owner.question(honest.id)).votes], [801 - caught, 0]);
  for (const page of [host, moderator]) await page.locator("#surge").waitFor({ state: "hidden" });
  assert.ok(reads.length <= 8, `${reads.length} reads of the audience`);

  await session.ask("Asked since");
  await press(moderator.getByRole("dialog"), "Remove them");
  await see(moderator.getByRole("alert"), "no longer");
  assert.deepEqual(await session.texts(), ["Honest", "Asked since"]);
});

test("a hall's surge is dismissed for good", async () => {
  const session = await stage.server.session();
  await surge(session);
  const host = await stage.presenter(session);
  await press(host.locator("#surge"), "Dismiss");
  await host.locator("#surge").waitFor({ state: "hidden" });
  await Promise.all([host.waitForResponse("**/audience"), host.reload()]);
  await session.ask("Drawn after the answer");
  await expectList(host, ["Drawn after the answer"]);
  assert.deepEqual([await host.locator("#surge").isVisible(), await joined(session)], [false, 801]);
});

test("staff see how many are muted after a purge, and unmute them all", async () => {
  const session = await stage.server.session();
  const trolls = [await session.participant(), await session.participant()];
  for (const troll of trolls) await session.owner.mute((await troll.ask({ text: "Spam" })).id);
  await session.owner.purge({ from: "1" });
  const host = await stage.presenter(session);
  await press(host, "Settings");
  await see(host, "2 mutes");
  await session.owner.mute((await session.ask("More spam")).id);
  await see(host, "3 mutes");
  await press(host, "Unmute everyone");
  await see(host.locator("#mutes-now"), "Nobody");
  await trolls[0].ask({ text: "Sorry" });
});
