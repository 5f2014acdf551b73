// Whatever people type arrives, and stays text.
import assert from "node:assert/strict";
import { test } from "node:test";
import { LAPTOP, useStage } from "../support/browser.js";
import * as ui from "../support/pages.js";
import { eventually } from "../support/wait.js";

const { ask, askBox, expectList, press, row, see } = ui;
const stage = useStage();

test("a code joins with any spacing and in any script's digits, and a mistyped one says so", async () => {
  const { code, title } = await stage.server.session();
  const phone = await stage.open(stage.server.url);
  await ui.joinByCode(phone, code.slice(1));
  await see(phone, "A code has nine digits, and this has 8.");
  await ui.joinByCode(
    phone,
    code.replace(/.$/, (digit) => (Number(digit) + 1) % 10),
  );
  await see(phone.getByRole("alert"), /session/i);

  const arabic = code.replace(/\d/g, (digit) => "٠١٢٣٤٥٦٧٨٩"[digit]);
  for (const typed of [` ${code.match(/.../g).join(" ")} `, arabic, `\u200e${code.match(/.../g).join("–")}`]) {
    await phone.goto(stage.server.url);
    await ui.joinByCode(phone, typed);
    await see(phone.locator("#room"), title);
  }
});

test("short questions in any script are accepted, and so are 500 emoji, but not 501", async () => {
  const session = await stage.server.session();
  const phone = await stage.audience(session);
  const accepted = ["请问什么时候发布？", "Why?", "👩‍👩‍👧".repeat(500)];
  for (const text of accepted) await ask(phone, text);

  const tooLong = "👩‍👩‍👧".repeat(501);
  await ui.type(phone, tooLong);
  await see(phone, "1 character over the limit");
  await assert.rejects(session.ask(tooLong), { code: "invalid" });
  await phone.reload();
  await eventually(() => askBox(phone).inputValue(), tooLong);
  assert.deepEqual(await session.texts(), accepted);
});

test("Hebrew runs right to left, and leaves its neighbours alone", async () => {
  const session = await stage.server.session();
  await session.ask("מה חדש ב-API 2?", "דנה");
  await session.ask("And in English?");
  for (const page of [await stage.audience(session), await stage.presenter(session), await stage.projector(session)]) {
    const directions = () =>
      page
        .locator(".question-text, .top-text")
        .evaluateAll((all) => all.map((text) => getComputedStyle(text).direction));
    await eventually(directions, ["rtl", "ltr"]);
    for (const meta of await page.locator("#questions .meta").all()) {
      const [name, time] = [await meta.locator(".author").boundingBox(), await meta.locator("time").boundingBox()];
      assert.ok(name.x < time.x);
    }
  }
});

test("markup as a title, question, name, reply or poll is shown as text on every page", async () => {
  const markup = "<img src=x onerror=alert(1)>";
  const session = await stage.server.session({ title: markup });
  const { id } = await session.ask(markup, markup);
  await session.owner.updateQuestion(id, { reply: markup });
  await session.owner.createPoll({ prompt: markup, options: [markup, "No"], open: true });
  const [phone, presenter, projector] = [
    await stage.audience(session),
    await stage.presenter(session),
    await stage.projector(session),
  ];

  async function expectShown(page, times) {
    await eventually(() => page.getByText(markup, { exact: true }).filter({ visible: true }).count(), times);
    assert.equal(await page.locator("img[src=x]").count(), 0);
  }
  await expectShown(phone, 6);
  await expectShown(presenter, 4);
  await expectShown(projector, 5);
  await press(presenter, /^Polls/);
  await expectShown(presenter, 3);
  for (const path of ["create", ""]) {
    await presenter.goto(stage.server.url + path);
    await expectShown(presenter, 1);
  }
});

test("Enter that confirms an input method's word sends nothing, and the next Enter sends", async () => {
  const session = await stage.server.session();
  const page = await stage.audience(session, LAPTOP);
  const devtools = await page.context().newCDPSession(page);
  const enter = (windowsVirtualKeyCode) =>
    devtools.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode });
  await askBox(page).focus();
  await devtools.send("Input.imeSetComposition", { text: "しつもん", selectionStart: 4, selectionEnd: 4 });
  await enter(13);
  await devtools.send("Input.insertText", { text: "質問" });
  await enter(229); // Safari sends the key after the composition has ended.
  await page.keyboard.insertText("です");
  await page.keyboard.press("Enter");
  await expectList(page, ["質問です"]);
  assert.deepEqual(await session.texts(), ["質問です"]);
});

test("an export keeps accents, commas and quotes, and disarms formulas", async () => {
  const session = await stage.server.session();
  for (const text of ['zgłoszenia, "x"', "=A1"]) await session.ask(text);
  const presenter = await stage.presenter(session);
  await press(presenter, "Settings");
  assert.ok((await ui.download(presenter, "Questions (CSV)")).startsWith("\ufeff"));
  const rows = await ui.downloadCsv(presenter, "Questions (CSV)");
  assert.deepEqual(
    rows.map(({ text }) => text),
    ['zgłoszenia, "x"', "'=A1"],
  );
});

test("search ignores case and accents", async () => {
  const session = await stage.server.session();
  for (const text of ["Where is the Café?", "Where is the gym?"]) await session.ask(text);
  const presenter = await stage.presenter(session);
  await presenter.getByLabel("Search").fill("cafe WHERE");
  await expectList(presenter, ["Where is the Café?"]);
});

test("500 characters fit the projector legibly, and no page scrolls sideways at 320 px", async () => {
  const session = await stage.server.session({ title: "W".repeat(200), moderation: true });
  const long = await session.ask("Could you say more about how the measurements were made? ".repeat(9).slice(0, 500));
  const unbroken = await session.ask("W".repeat(500), "W".repeat(80));
  await session.owner.bulk([long.id, unbroken.id], "visible");
  await session.owner.highlight(long.id);

  const text = (await stage.projector(session)).locator(".feature-text");
  const { y, height } = await text.boundingBox();
  assert.ok(y + height < 1080);
  assert.ok((await text.evaluate((element) => parseFloat(getComputedStyle(element).fontSize))) >= 40);

  const narrow = { viewport: { width: 320, height: 640 } };
  for (const page of [await stage.audience(session, narrow), await stage.presenter(session, narrow)]) {
    await row(page, "WWW").waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
  }
});
