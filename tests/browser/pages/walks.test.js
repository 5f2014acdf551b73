// Whole sessions, from creation to export, through the pages alone.
import assert from "node:assert/strict";
import { test } from "node:test";
import { LAPTOP, useStage } from "../support/browser.js";
import * as ui from "../support/pages.js";
import { eventually } from "../support/wait.js";

const { ask, confirm, expectList, expectText, press, row, see } = ui;
const stage = useStage();

async function joinedPhone(url, code) {
  const phone = await stage.open(url);
  await ui.joinByCode(phone, code);
  return phone;
}

async function moderatorLink(host) {
  await press(host, "Settings");
  await press(host, "New moderator link");
  return ui.copied(host, ui.buttonIn(host.locator("#links li", { hasText: "Moderator" }), "Copy"));
}

test("a lecturer on plain HTTP: two phones ask and vote, and everyone sees it without a reload", async () => {
  const lan = `http://lecture-hall.test:${stage.server.port}/`;
  const lecturer = await stage.open(ui.createUrl(lan), LAPTOP);
  const code = await ui.createSession(lecturer, "Physics 101");
  const missing = await lecturer.evaluate(() => [isSecureContext, !!crypto.randomUUID, !!navigator.clipboard]);
  assert.deepEqual(missing, [false, false, false]);
  const link = await ui.copied(lecturer, ui.buttonIn(lecturer, "Copy link"));
  assert.ok(link.startsWith(`${lan}#invite=`), link);

  const [ana, bo] = [await stage.open(link), await joinedPhone(lan, code)];
  await ask(ana, "Is light a wave?", "Ana");
  await ask(bo, "Will this be in the exam?");
  await ui.voteButton(ana, "exam").tap();
  await ui.voteButton(bo, "exam").tap();
  await expectList(lecturer, ["Will this be in the exam?", "Is light a wave?"]);
  await expectText(row(lecturer, "exam").locator(".score"), "2 votes");
  await see(row(lecturer, "wave"), "Ana");
  await expectText(lecturer.locator("#active"), "2");
  await expectText(lecturer.locator("#joined"), "2");

  await ui.fromMenu(lecturer, "exam", "Delete");
  await confirm(lecturer, "Delete");
  for (const phone of [ana, bo]) await expectList(phone, ["Is light a wave?"]);
  await press(row(lecturer, "wave"), "Answered");
  await see(row(ana, "wave"), "Answered");

  await press(lecturer, "Settings");
  const rows = await ui.downloadCsv(lecturer, "Questions (CSV)");
  assert.deepEqual(
    rows.map(({ text, name, status }) => [text, name, status]),
    [["Is light a wave?", "Ana", "answered"]],
  );
});

test("a keynote crew: a projector, a moderator on a phone, a poll and a flood", async () => {
  const host = await stage.open(ui.createUrl(stage.server.url), LAPTOP);
  const code = await ui.createSession(host, "Keynote");
  const projector = await ui.opensTab(host, "Open projector");
  const moderator = await stage.open(await moderatorLink(host));
  const [fan, troll] = [await joinedPhone(stage.server.url, code), await joinedPhone(stage.server.url, code)];

  await ask(fan, "When does it ship?");
  await ask(fan, "What will it cost?");
  await press(row(moderator, "ship"), "Highlight");
  await expectText(projector.locator(".feature-text"), "When does it ship?");
  await see(fan.locator("#highlight"), "When does it ship?");
  await press(moderator, "Next question");
  await expectText(projector.locator(".feature-text"), "What will it cost?");
  await projector.bringToFront();
  await Promise.all([
    projector.locator("#sky", { hasText: "👏" }).waitFor({ state: "attached" }),
    press(fan, "Applause"),
  ]);

  await press(host, "Polls");
  await press(host, "New poll");
  await host.getByRole("dialog").getByLabel("Question").fill("Tabs or spaces?");
  await host.getByLabel("Option 1").fill("Tabs");
  await host.getByLabel("Option 2").fill("Spaces");
  await confirm(host, "Create poll");
  await press(host, "Open poll");
  await fan.getByRole("radio", { name: "Tabs" }).check();
  await fan.getByRole("radio", { name: "Spaces" }).check();
  await see(fan, "Saved.");
  await expectText(projector.locator(".feature-text"), "Tabs or spaces?");
  assert.equal((await fan.locator(".option-share").count()) + (await projector.locator(".option-share").count()), 0);
  await press(host, "Show results");
  await eventually(() => projector.locator(".option-share").allTextContents(), ["0%", "100%"]);
  await press(host, "Close poll");
  await see(fan, "Final results");

  for (const text of ["spam one", "spam two"]) await ask(troll, text);
  await ui.fromMenu(moderator, "spam one", "Mute author");
  await see(troll, "A moderator has muted you");
  await ui.fromMenu(moderator, "spam one", "Delete this and all since");
  await see(moderator, "This deletes 2 questions");
  await confirm(moderator, "Delete");
  await expectList(fan, ["When does it ship?", "What will it cost?"]);
  await host.getByLabel("Lock joining").check();
  await see(projector, "Joining is locked");
  await see((await joinedPhone(stage.server.url, code)).getByRole("alert"), "closed this session to new people");
  await host.getByLabel("Show the audience count").uncheck();
  await projector.locator("#count").waitFor({ state: "hidden" });

  await press(host, "Settings");
  await press(host.locator("#links li", { hasText: "Moderator" }), "Revoke");
  await confirm(host, "Revoke");
  await see(moderator, "This link was revoked");
  assert.match(await ui.download(host, "Polls (CSV)"), /Tabs or spaces\?.*Spaces,1/);
});

test("a company's all-hands: a passcode, a week of moderated questions, merging, and erasing", async () => {
  const host = await stage.open(ui.createUrl(stage.server.url), LAPTOP);
  await host.getByLabel("Review questions first").check();
  await host.getByLabel("Passcode").fill("tulip");
  await host.getByLabel("1 week").check();
  const code = await ui.createSession(host, "All-hands");
  const [ana, bo] = [await joinedPhone(stage.server.url, code), await joinedPhone(stage.server.url, code)];
  await ana.getByLabel("passcode").fill("rose");
  await press(ana, "Join");
  await see(ana.getByRole("alert"), /passcode/i);
  for (const phone of [ana, bo]) {
    await phone.getByLabel("passcode").fill("tulip");
    await press(phone, "Join");
  }

  await ask(ana, "Will there be a bonus this year?");
  await ask(bo, "Is there a bonus this year?");
  await ask(bo, "Never mind");
  await press(row(bo, "Never mind"), "Withdraw");
  await confirm(bo, "Withdraw");
  await expectList(host, ["Will there be a bonus this year?", "Is there a bonus this year?"]);
  await host.getByLabel("Select all").check();
  await press(host.locator("#selection"), "Approve");
  await ui.voteButton(ana, "Will there").tap();
  for (const phone of [ana, bo]) await ui.voteButton(phone, "Is there").tap();

  await press(host, /^Live/);
  await expectText(row(host, "Is there").locator(".score"), "2 votes");
  await ui.fromMenu(host, "Will there", "Find duplicates");
  await host.getByRole("dialog").getByLabel("Is there a bonus").check();
  await confirm(host, "Merge");
  await see(host, "Merged into one question with 2 votes");
  await see(row(bo, "Will there"), "Yours was merged into this");
  await ui.fromMenu(host, "Will there", "Reply");
  await host.getByLabel("Your reply").fill("Yes, in March.");
  await confirm(host, "Save reply");
  await see(ana, "Yes, in March.");

  await press(host, "Extend");
  assert.ok(await host.getByLabel("1 week").isChecked());
  await host.getByLabel("30 days").check();
  await confirm(host, "Extend");
  await host.getByLabel("Pause questions").check();
  await see(ana, "paused new questions");
  await press(host, "Settings");
  await press(host, "End session");
  await confirm(host, "End session");
  await see(ana, "This session has ended");

  const { session, questions } = JSON.parse(await ui.download(host, "Everything (JSON)"));
  assert.deepEqual([session.ttl_seconds, session.ended], [30 * 86_400, true]);
  assert.deepEqual(
    questions.map(({ status, reply }) => [status, reply]),
    [
      ["visible", "Yes, in March."],
      ["hidden", undefined],
    ],
  );
  await press(host, "Erase session");
  await confirm(host, "Erase for good");
  await see(host, "Session erased");
  await see(ana, "This session is gone");
});
