// Lists hold still while in use, and stay light however long they are.
import assert from "node:assert/strict";
import { test } from "node:test";
import { useStage, WALL } from "../support/browser.js";
import * as ui from "../support/pages.js";
import { flood } from "../support/server.js";
import { eventually } from "../support/wait.js";

const { expectList, expectText, listed, press, row, see } = ui;
const stage = useStage();

async function centre(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return { x: x + width / 2, y: y + height / 2 };
}

test("B overtakes A as a moderator reaches for A, and the click lands on A", async () => {
  const session = await stage.server.session();
  const above = await session.ask("Above");
  await session.ask("Alpha");
  const beta = await session.ask("Beta");
  await session.owner.highlight(above.id);
  const presenter = await stage.presenter(session, WALL); // Too tall to scroll.
  const hide = ui.buttonIn(row(presenter, "Alpha"), "Hide");
  const { x, y } = await centre(hide);
  await presenter.mouse.move(x, y);

  const expectStill = async () => assert.ok(Math.abs((await centre(hide)).y - y) <= 1);

  await session.vote(beta, 2);
  await expectText(row(presenter, "Beta").locator(".score"), "2 votes");
  await expectStill();
  // The row above it goes, and with it the card above the list. Then a taller card comes.
  await session.owner.deleteQuestion(above.id);
  await presenter.locator("#on-stage").waitFor({ state: "hidden" });
  await expectStill();
  await session.owner.highlight((await session.ask("Long ".repeat(90))).id);
  await see(presenter, "Next question");
  await expectStill();
  await presenter.mouse.down();
  await presenter.mouse.up();
  await eventually(() => session.texts({ status: "hidden" }), ["Alpha"]);
});

test("a list holds still under a finger, and catches up once it has lifted", async () => {
  const session = await stage.server.session();
  await session.ask("Alpha");
  const beta = await session.ask("Beta");
  const phone = await stage.audience(session);
  const devtools = await phone.context().newCDPSession(phone);
  await devtools.send("Input.dispatchTouchEvent", {
    type: "touchStart",
    touchPoints: [await centre(row(phone, "Alpha"))],
  });
  await session.vote(beta, 2);
  await session.vote(await session.ask("Gamma"));
  await expectText(ui.voteButton(phone, "Gamma"), "1");
  await see(phone, "Show 1 new question");
  assert.deepEqual(await listed(phone), ["Alpha", "Beta", "Gamma"]);
  await devtools.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await expectList(phone, ["Beta", "Gamma", "Alpha"]);
});

test("with 10,000 questions the pages draw a screenful, and staff reach, search and change them all", async () => {
  const session = await stage.server.session();
  const author = await stage.audience(session);
  await flood(session, 600);
  await ui.ask(author, "A needle in the middle");
  await author.goto("about:blank");
  await flood(session, 9_399);
  const texts = await session.texts();
  const expectLight = async (page) => assert.ok((await page.locator("*").count()) < 2_000);
  const toEnd = (page) => page.evaluate(() => scrollTo(0, document.documentElement.scrollHeight));

  const presenter = await stage.presenter(session);
  await ui.buttonIn(presenter, "Live 10,000").waitFor();
  await eventually(async () => (await toEnd(presenter), (await listed(presenter)).at(-1)), texts.at(-1));
  await expectLight(presenter);
  await presenter.evaluate(() => scrollTo(0, document.documentElement.scrollHeight / 2));
  await eventually(
    async () =>
      Math.abs((await presenter.locator("#questions > li").first().getAttribute("aria-posinset")) - 5_000) < 100,
  );
  await expectLight(presenter);
  await presenter.getByLabel("Search").fill("needle");
  await expectList(presenter, ["A needle in the middle"]);

  await author.goto(session.audienceUrl);
  await press(author, /^Mine/);
  await expectList(author, ["A needle in the middle"]);
  await press(author, "Top");
  await eventually(async () => (await toEnd(author), (await listed(author)).at(-1)), texts[99]);
  await press(author, "Show more");
  await eventually(async () => (await toEnd(author), (await listed(author)).at(-1)), texts[199]);
  await expectLight(author);

  await presenter.getByLabel("Search").fill("flood");
  await presenter.getByLabel("Select all").check();
  await press(presenter.locator("#selection"), "Hide");
  await see(presenter, "9,999 questions hidden.");
  assert.deepEqual(await session.texts({ status: "visible" }), ["A needle in the middle"]);
});
