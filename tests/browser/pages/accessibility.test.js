// axe-core on every page and state, light and dark.
import assert from "node:assert/strict";
import { test } from "node:test";
import axe from "axe-core";
import { LAPTOP, PHONE, useStage, WALL } from "../support/browser.js";
import * as ui from "../support/pages.js";
import { startRelay } from "../support/relay.js";
import { allHands } from "../support/scene.js";
import { surge } from "../support/server.js";

const { press, see } = ui;
const stage = useStage();
const RULES = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"];

/** Audits the page once it shows `text`. Only colours differ in the dark. */
async function audit(page, text) {
  await see(page, text);
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  for (const [colorScheme, runOnly] of [
    ["light", RULES],
    ["dark", ["color-contrast", "link-in-text-block"]],
  ]) {
    await page.emulateMedia({ colorScheme });
    const violations = await page.evaluate(async (runOnly) => {
      // axe can't judge text over a picture, and this one is too faint to matter.
      for (const band of document.querySelectorAll(".band")) band.style.backgroundImage = "none";
      const { violations } = await window.axe.run({ runOnly, resultTypes: ["violations"] });
      return violations.flatMap(({ id, nodes }) =>
        nodes.map(({ target, failureSummary }) => `${id} ${target}: ${failureSummary}`),
      );
    }, runOnly);
    assert.deepEqual({ text, colorScheme, violations }, { text, colorScheme, violations: [] });
  }
}

test("create, join, and the dead ends", async () => {
  const { url } = stage.server;
  const session = await stage.server.session({ passcode: "tulip" });
  const page = await stage.open(`${url}create`, LAPTOP);
  await audit(page, "API key");
  await page.goto(session.presentUrl);
  await audit(page, "No open questions");
  for (const [path, text] of [
    ["create", session.title],
    ["present", "Which session?"],
    ["projector", "needs a projector link"],
    ["", "Your recent sessions"],
  ]) {
    await page.goto(url + path);
    await audit(page, text);
  }
  await ui.joinByCode(page, session.code);
  await page.getByLabel("passcode").fill("rose\n");
  await press(page, "Join");
  await page.locator("#join-problem:not(:empty)").waitFor();
  await audit(page, "This session has a passcode");
  await page.route("**/v1/**", (route) => route.abort());
  await page.goto(session.presentUrl);
  await audit(page, "Still trying");
});

test("the audience's page", async (t) => {
  await audit(await stage.audience(await stage.server.session()), "No questions yet");
  const [session, relay] = [await allHands(stage.server, { moderation: true }), await startRelay(t, stage.server)];
  const phone = await stage.audience(
    { audienceUrl: relay.via(session.audienceUrl) },
    { ...PHONE, viewport: { width: 360, height: 2400 } },
  );
  await session.owner.highlight(session.questions[0].id);
  await session.owner.updateQuestion(session.questions[1].id, { status: "answered" });
  await session.runPoll();
  await phone.getByLabel("Reliability").check();
  await ui.voteButton(phone, "Asia").tap();
  await ui.ask(phone, "Is mine waiting?");
  await audit(phone, "Waiting for review");
  await press(phone, "Withdraw");
  await audit(phone, "Withdraw your question?");
  await press(phone, "Cancel");
  await session.owner.end();
  await audit(phone, "This session has ended");
  relay.goDown();
  await audit(phone, "You’re offline");
  await session.owner.erase();
  relay.down = false;
  await phone.reload();
  await audit(phone, "This session is gone");
});

test("the presenter's page and its dialogs", async () => {
  const session = await allHands(stage.server, { moderation: true });
  await session.owner.highlight(session.questions[0].id);
  await session.owner.mute((await session.ask("Still to be reviewed")).id);
  await session.owner.update({ paused: true, locked: true, ttl_seconds: 600 });
  await session.owner.createLink("moderator");
  await session.runPoll();
  const page = await stage.presenter(session, { viewport: { width: 1366, height: 1200 } });
  await audit(page, "Author muted");
  await press(page, /^Live/);
  await ui.row(page, "Asia").getByLabel("Select").check();
  await audit(page, "1 selected");

  for (const [open, text] of [
    [() => press(ui.row(page, "Asia"), "More"), "Find duplicates"],
    [() => ui.fromMenu(page, "Asia", "Reply"), "Reply in writing"],
    [() => ui.fromMenu(page, "What did we learn", "Find duplicates"), "Which of these ask the same?"],
    [() => press(page, "Delete recent questions"), "Everything asked since"],
    [() => press(page, "Extend"), "Keep this session for"],
    [() => press(page, "Keyboard shortcuts"), "Use shortcuts"],
    [() => press(page, /^Polls/), "What should we focus on next?"],
    [() => press(page, "New poll"), "Allow several choices"],
    [() => press(page, "Settings"), "Revoke"],
    [() => press(page, "Set passcode"), "New passcode"],
  ]) {
    await open();
    await audit(page, text);
    await page.keyboard.press("Escape");
  }

  await page.setViewportSize({ width: 360, height: 2400 });
  await press(page, "Room");
  await audit(page, "here now");
  await press(page, "Questions");
  await audit(page, "Asia");
});

test("a surge, its removal, and what the removed see", async () => {
  const session = await stage.server.session();
  await surge(session);
  const [phone, host] = [await stage.audience(session), await stage.presenter(session)];
  await audit(host, "If that was your audience");
  await press(host, "Remove them");
  await audit(host, "This removes");
  await ui.confirm(host, "Remove them");
  await audit(phone, "You were removed");
});

test("the projector", async (t) => {
  await audit(await stage.projector(await stage.server.session()), "What would you like to ask?");
  const [session, relay] = [await allHands(stage.server, { passcode: "tulip" }), await startRelay(t, stage.server)];
  const page = await stage.open(relay.via(await session.projectorUrl()), WALL);
  await session.runPoll();
  await audit(page, "48 answers");
  await session.owner.highlight(session.questions[0].id);
  await session.owner.end();
  await audit(page, "This session has ended");
  relay.goDown();
  await audit(page, "Connection lost");
});
