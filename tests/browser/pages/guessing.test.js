// Someone on the hall's network has used up its wrong guesses.
import assert from "node:assert/strict";
import { test } from "node:test";
import { LAPTOP, PHONE, useStage } from "../support/browser.js";
import * as ui from "../support/pages.js";
import { FEW_GUESSES, startServer, useUpGuesses } from "../support/server.js";

const { press, see } = ui;
const stage = useStage({ flags: FEW_GUESSES });
const WORKING = "This takes a few seconds";
const onLan = ({ port }) => `http://plenum.test:${port}/`;

/** Keeps a proof from the server until the page has said that it is working, however fast it found one. */
const expectSign = (page) =>
  page.route("**/v1/**", async (route) => {
    if (route.request().headers()["plenum-proof"]) await see(page, WORKING);
    await route.fallback();
  });

test("on plain HTTP, a phone proves its work and joins, and its page keeps running meanwhile", async () => {
  const session = await stage.server.session({ passcode: "tulip" });
  const phone = await stage.open(`${onLan(stage.server)}#invite=${session.invite}`, { ...PHONE, prepare: expectSign });
  assert.equal(await phone.evaluate(() => crypto.subtle), undefined);
  await phone.getByLabel("passcode").fill("rose");
  await useUpGuesses(stage.server, "v1/join", { code: session.code, passcode: "wrong" });
  await press(phone, "Join");
  await see(phone.getByRole("alert"), /passcode/i);
  assert.equal(await phone.getByText(WORKING).count(), 0);

  await phone.getByLabel("passcode").fill("tulip");
  await phone.evaluate(() => {
    window.ticks = 0;
    setInterval(() => (window.ticks += document.body.textContent.includes("few seconds")), 4);
  });
  await press(phone, "Join");
  await phone.locator("#room").waitFor();
  assert.ok((await phone.evaluate(() => window.ticks)) >= 10);
});

test("a link with a code shows the work too, before any form is on screen", async () => {
  const session = await stage.server.session();
  await useUpGuesses(stage.server, "v1/join", { code: "000000000" });
  const phone = await stage.open(`${onLan(stage.server)}#code=${session.code}`, { ...PHONE, prepare: expectSign });
  await phone.locator("#room").waitFor();
});

test("a host creates a session while someone guesses at a short API key", async (t) => {
  const server = await startServer({ flags: FEW_GUESSES, apiKey: "short-key" });
  t.after(server.stop);
  await useUpGuesses(server, "v1/sessions", { title: "Mine" }, "wrong-key");
  const host = await stage.open(`${onLan(server)}create#key=short-key`, { ...LAPTOP, prepare: expectSign });
  await ui.createSession(host, "Created all the same");
});
