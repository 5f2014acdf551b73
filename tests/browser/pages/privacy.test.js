// Who gets to see what.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { text as readBody } from "node:stream/consumers";
import { test } from "node:test";
import { LAPTOP, useStage, WALL } from "../support/browser.js";
import * as ui from "../support/pages.js";
import { startRelay } from "../support/relay.js";
import { startServer } from "../support/server.js";
import { eventually } from "../support/wait.js";

const { ask, expectList, press, row, see } = ui;
const stage = useStage();
const heard = (relay) => Buffer.concat(relay.received).toString();

test("a question that awaits approval reaches its author after a reload, and no byte of it reaches others", async (t) => {
  const [session, relay] = [await stage.server.session({ moderation: true }), await startRelay(t, stage.server)];
  const [author, other] = [
    await stage.audience(session),
    await stage.audience({ audienceUrl: relay.via(session.audienceUrl) }),
  ];
  await ask(author, "Secretive question");
  await author.reload();
  await see(row(author, "Secretive"), "Waiting for review");

  const { id } = await session.ask("Approved question");
  await session.owner.updateQuestion(id, { status: "visible" });
  await expectList(other, ["Approved question"]);
  await other.reload();
  await expectList(other, ["Approved question"]);
  assert.ok(heard(relay).includes("Approved question"));
  assert.ok(!heard(relay).includes("Secretive"));
});

test("a hidden question leaves phones, the projector and replays, and Undo brings it back", async (t) => {
  const [session, relay] = [await stage.server.session(), await startRelay(t, stage.server)];
  const away = await stage.audience({ audienceUrl: relay.via(session.audienceUrl) });
  const [phone, projector, presenter] = [
    await stage.audience(session, LAPTOP),
    await stage.projector(session),
    await stage.presenter(session),
  ];
  relay.goDown();
  const rude = await session.ask("Rude remark");
  await session.ask("Polite one");
  await session.owner.highlight(rude.id);
  await see(projector, "Rude remark");
  await row(phone, "Rude").hover(); // Even a list that is held still lets the words go.

  await press(row(presenter, "Rude"), "Hide");
  await ui.buttonIn(presenter, "Undo").hover();
  for (const page of [phone, projector]) await eventually(() => page.getByText("Rude remark").count(), 0, 5_000);
  relay.down = false;
  await ui.comeOnline(away);
  await expectList(away, ["Polite one"]);
  assert.ok(!heard(relay).includes("Rude"));

  await press(presenter, "Undo");
  await expectList(away, ["Rude remark", "Polite one"]);
});

test("staff pages, events, webhooks and exports say nothing of who asked", async (t) => {
  const hooks = [];
  const receiver = createServer(async (request, response) => {
    hooks.push(await readBody(request));
    response.end();
  });
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  const server = await startServer({ flags: ["--webhook-url", `http://127.0.0.1:${receiver.address().port}/`] });
  t.after(() => server.stop().then(() => receiver.close()));

  const session = await server.session();
  const frames = [];
  const prepare = (page) =>
    page.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => frames.push(payload)));
  const presenter = await stage.presenter(session, { ...LAPTOP, prepare });
  const [ana, bo] = [await session.participant(), await session.participant()];
  for (const author of [ana, ana, bo]) await author.ask({ text: "Who am I?" });
  await expectList(presenter, Array(3).fill("Who am I?"));
  await eventually(() => hooks.length, 3);
  await press(presenter, "Settings");

  const sources = {
    events: frames.flatMap((frame) => JSON.parse(frame).events ?? []).flatMap(({ question }) => question ?? []),
    webhooks: hooks.map((body) => JSON.parse(body).data.question),
    json: JSON.parse(await ui.download(presenter, "Everything (JSON)")).questions,
    csv: await ui.downloadCsv(presenter, "Questions (CSV)"),
  };
  for (const [source, questions] of Object.entries(sources)) {
    // Nothing but their ids and times tells Ana's two questions from Bo's.
    const rest = questions.map((question) => ({ ...question, id: null, created_at: null }));
    assert.deepEqual(rest, Array(3).fill(rest[0]), source);
  }
  const everything = JSON.stringify([sources, frames, hooks]);
  for (const trace of [ana.token, bo.token, "127.0.0.1"]) assert.ok(!everything.includes(trace));
});

test("the projector holds no staff secret, and keeps the screen awake for an hour", async () => {
  const session = await stage.server.session();
  const presenter = await stage.presenter(session);
  assert.ok(!presenter.url().includes(session.token));
  const opened = await ui.opensTab(presenter, "Open projector");
  await see(opened, "Scan to join");
  const shown = [
    opened.url(),
    await opened.content(),
    await opened.evaluate(() => JSON.stringify([history.state, opener])),
  ];
  assert.ok(!shown.join().includes(session.token));

  async function prepare(page) {
    await page.clock.install();
    await page.addInitScript(() => {
      const request = navigator.wakeLock.request.bind(navigator.wakeLock);
      window.locks = [];
      navigator.wakeLock.request = (type) => request(type).then((lock) => (window.locks.push(lock), lock));
    });
    const devtools = await page.context().newCDPSession(page);
    const { browserContextId } = (await devtools.send("Target.getTargetInfo")).targetInfo;
    const permission = { name: "screen-wake-lock" };
    await (
      await stage.browser.newBrowserCDPSession()
    ).send("Browser.setPermission", { permission, setting: "granted", browserContextId });
  }
  const projector = await stage.open(opened.url(), { ...WALL, prepare });
  const awake = () => projector.evaluate(() => window.locks.some(({ released }) => !released));
  await eventually(awake);
  // A browser takes the lock away while the tab is hidden.
  await projector.evaluate(() =>
    window.locks[0].release().then(() => document.dispatchEvent(new Event("visibilitychange"))),
  );
  await projector.clock.fastForward("01:00:00");
  await session.ask("An hour later");
  await expectList(projector, ["An hour later"]);
  await eventually(awake);
});

test("the projector refuses a staff token, and takes it out of the address bar", async () => {
  const session = await stage.server.session();
  const page = await stage.open(session.presentUrl.replace("present", "projector"), WALL);
  await see(page, "This is not a projector link");
  assert.equal(page.url(), `${stage.server.url}projector`);
});
