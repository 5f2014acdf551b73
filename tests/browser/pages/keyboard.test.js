import assert from "node:assert/strict";
import { test } from "node:test";
import { LAPTOP, useStage } from "../support/browser.js";
import * as ui from "../support/pages.js";
import { eventually } from "../support/wait.js";

const { expectList, expectText, see } = ui;
const stage = useStage();
const hasFocus = (locator) => locator.evaluate((element) => element === document.activeElement);

async function tabTo(page, locator) {
  for (let presses = 0; !(await hasFocus(locator)); presses++) {
    assert.ok(presses < 40, `Tab never reaches ${locator}`);
    await page.keyboard.press("Tab");
  }
}

test("a participant joins, asks, answers and votes by keyboard, and keeps the focus through updates", async () => {
  const session = await stage.server.session();
  const poll = await session.owner.createPoll({
    prompt: "Which?",
    options: ["Red", "Green", "Blue"],
    multiple: true,
    open: true,
  });
  const page = await stage.open(stage.server.url, LAPTOP);
  await tabTo(page, page.getByLabel("Enter the code"));
  await page.keyboard.type(`${session.code}\n`);
  await tabTo(page, page.locator("#room:visible #ask-text"));
  await page.keyboard.type("By keyboard\n");
  for (const name of ["Red", "Blue"]) {
    await tabTo(page, page.getByRole("checkbox", { name }));
    await page.keyboard.press("Space");
  }
  await eventually(async () => (await session.owner.updatePoll(poll.id, { status: "open" })).results.counts, [1, 0, 1]);

  const vote = ui.voteButton(page, "By keyboard");
  await tabTo(page, vote);
  await page.keyboard.press("Enter");
  await session.vote(await session.ask("A rival"), 3);
  await expectText(ui.voteButton(page, "A rival"), "3");
  await expectText(vote, "1");
  assert.ok(await hasFocus(vote));
});

test("a moderator works through the queue with shortcuts, which can be switched off", async () => {
  const session = await stage.server.session({ moderation: true });
  for (const text of ["One", "Two", "Three"]) await session.ask(text);
  const page = await stage.presenter(session);
  const { keyboard } = page;
  const withStatus = (status, texts) => eventually(() => session.texts({ status }), texts);

  await keyboard.type("ja");
  await expectList(page, ["Two", "Three"]);
  await keyboard.type("x");
  await see(page, "Question hidden.");
  await expectList(page, ["Three"]);
  await keyboard.type("z");
  await withStatus("pending", ["Two", "Three"]);
  await expectList(page, ["Two", "Three"]);
  await keyboard.type("sksa");
  await withStatus("visible", ["One", "Two", "Three"]);
  await expectList(page, []);

  await keyboard.type("t");
  await expectList(page, ["One", "Two", "Three"]);
  await keyboard.type("jh");
  await see(page.locator("#on-stage"), "One");
  await keyboard.type("rhide and seek");
  await tabTo(page, ui.buttonIn(page, "Save reply"));
  await keyboard.press("Enter");
  await see(ui.row(page, "One"), "hide and seek");
  await eventually(() => hasFocus(ui.row(page, "One")));
  await keyboard.type("n");
  await see(page.locator("#on-stage"), "Two");
  await withStatus("answered", ["One"]);

  await keyboard.type("?");
  await tabTo(page, page.getByLabel("Use shortcuts"));
  await keyboard.press("Space");
  await keyboard.press("Escape");
  await keyboard.type("/");
  assert.equal(await hasFocus(page.getByLabel("Search")), false);
});

test("screen readers hear a sum of new questions now and then, not each one", async () => {
  const session = await stage.server.session();
  const page = await stage.audience(session, { ...LAPTOP, prepare: (page) => page.clock.install() });
  for (const text of ["One", "Two", "Three"]) await session.ask(text);
  await expectList(page, ["One", "Two", "Three"]);
  assert.equal(await page.locator("#announcer").textContent(), "");
  await page.clock.fastForward(20_000);
  await expectText(page.locator("#announcer"), "3 new questions");
});
