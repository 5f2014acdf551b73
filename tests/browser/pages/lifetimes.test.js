// How long sessions and withdrawn questions stay.
import assert from "node:assert/strict";
import { test } from "node:test";
import { LAPTOP, useStage } from "../support/browser.js";
import * as ui from "../support/pages.js";

const { confirm, press, row, see } = ui;
const DAY = 86_400;
const stage = useStage({ flags: ["--default-ttl-seconds", String(14 * DAY)] });

async function lifetime(host) {
  await press(host, "Settings");
  return JSON.parse(await ui.download(host, "Everything (JSON)")).session.ttl_seconds;
}

test("a session gets the server's lifetime, and keeps it when extended, until the host picks another", async () => {
  const host = await stage.open(ui.createUrl(stage.server.url), LAPTOP);
  await ui.createSession(host, "A fortnight");
  assert.equal(await lifetime(host), 14 * DAY);
  await press(host, "Extend");
  await confirm(host, "Extend");
  assert.equal(await lifetime(host), 14 * DAY);

  await press(host, "Extend");
  await host.getByLabel("400 days").check();
  await confirm(host, "Extend");
  assert.equal(await lifetime(host), 400 * DAY);
  await see(host.locator("#expiry"), String(new Date(Date.now() + 400 * DAY * 1000).getFullYear()));
});

test("withdrawing warns that a question may stay, as one with a reply does", async () => {
  const session = await stage.server.session();
  const phone = await stage.audience(session);
  await ui.ask(phone, "When?", "Ana");
  await session.owner.updateQuestion("1", { reply: "At noon." });
  await press(row(phone, "When?"), "Withdraw");
  await see(phone.getByRole("dialog"), "without your name");
  await confirm(phone, "Withdraw");
  await see(row(phone, "When?"), "Anonymous");
  await ui.buttonIn(phone, "Withdraw").waitFor({ state: "hidden" });
});
