// Wherever Plenum is run or embedded, and however a presenter comes back to it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { chromium } from "playwright-core";
import { LAPTOP, launchOptions, PHONE, useStage } from "../support/browser.js";
import { BEHIND_A_PROXY, startNginx, STRIP_UPGRADE } from "../support/nginx.js";
import * as ui from "../support/pages.js";
import { API_KEY, BINARY, scratchFolder, SECRETS, startServer } from "../support/server.js";
import { eventually } from "../support/wait.js";

const { ask, expectList, expectText, press, row, see } = ui;
const stage = useStage(BEHIND_A_PROXY);

test("a presenter who closed the tab is offered the session again, and an operator can reissue its link", async () => {
  const { url } = stage.server;
  const first = await stage.open(ui.createUrl(url), LAPTOP);
  const code = await ui.createSession(first, "Come back soon");
  const again = await first.context().newPage();
  await first.close();
  for (const path of ["create", "present", ""]) {
    await again.goto(url + path);
    await again.getByRole("link", { name: "Come back soon" }).click();
    await see(again, code);
  }
  await again.reload();
  await see(again, code);

  const printed = execFileSync(BINARY, ["session", "reissue", code.replaceAll(" ", ""), "--url", url], {
    env: SECRETS,
  });
  const elsewhere = await stage.open(String(printed).match(/http\S+/)[0], LAPTOP);
  await see(elsewhere, code);
  await expectText(elsewhere.locator("#role"), "Host");
});

test("creating needs the API key, and a wrong one loses nothing", async () => {
  const page = await stage.open(`${stage.server.url}create#key=wrong-ключ`, LAPTOP);
  await page.getByLabel("Title").fill("Kept");
  await press(page, "Create session");
  await see(page, "doesn’t accept that API key");
  await page.getByLabel("API key").fill(API_KEY);
  await press(page, "Create session");
  await see(page.locator("#desk"), "Kept");
});

test("opened as localhost, the QR code holds an address that phones can reach", async (t) => {
  const server = await startServer({ host: "0.0.0.0" });
  t.after(server.stop);
  const presenter = await stage.open(ui.createUrl(`http://localhost:${server.port}/`), {
    ...LAPTOP,
    deviceScaleFactor: 2,
  });
  await ui.createSession(presenter, "On the LAN");
  const { hostname, port } = new URL(await ui.scanQr(presenter));
  const lan = Object.values(networkInterfaces())
    .flat()
    .filter(({ internal }) => !internal);
  assert.ok(
    lan.some(({ address }) => address === hostname),
    `${hostname} is one of this machine's network addresses`,
  );
  assert.equal(port, String(server.port));
});

test("in a course site's iframe, with cookies and storage blocked, joining, asking and voting work", async (t) => {
  const session = await stage.server.session();
  const course = createServer((_, response) => {
    response.setHeader("content-type", "text/html");
    response.end(`<iframe src="http://plenum.test:${stage.server.port}/" width="400" height="700"></iframe>`);
  });
  await once(course.listen(0, "127.0.0.1"), "listening");
  const profile = scratchFolder();
  mkdirSync(join(profile, "Default"));
  const blockAll = { profile: { default_content_setting_values: { cookies: 2 } } };
  writeFileSync(join(profile, "Default/Preferences"), JSON.stringify(blockAll));
  const context = await chromium.launchPersistentContext(profile, launchOptions());
  t.after(() => context.close().then(() => course.close()));

  const [page] = context.pages();
  await page.goto(`http://course.test:${course.address().port}/`);
  const frame = page.frames()[1];
  await assert.rejects(
    frame.evaluate(() => localStorage.length),
    /SecurityError/,
  );
  await ui.joinByCode(frame, session.code);
  await ask(frame, "From the course page");
  await ui.voteButton(frame, "course page").click();
  await eventually(async () => (await session.owner.questions()).questions[0].votes, 1);
  await Promise.all([page.waitForEvent("framenavigated"), frame.evaluate(() => location.reload())]);
  await see(row(frame, "course page"), "Yours");
});

for (const [proxy, edits, overEvents] of [
  ["nginx", [], false],
  ["an nginx that strips Upgrade", [STRIP_UPGRADE], true],
]) {
  test(`behind ${proxy} at /qa/, links, the QR code and streams work`, async (t) => {
    const url = await startNginx(t, stage.server, edits);
    const presenter = await stage.open(ui.createUrl(url), LAPTOP);
    await ui.createSession(presenter, "Proxied");
    const projector = await ui.opensTab(presenter, "Open projector");
    await expectText(projector.locator("#address"), url.slice("http://".length, -1));
    const scanned = await ui.scanQr(projector);
    assert.ok(scanned.startsWith(`${url}#invite=`), scanned);

    const requests = [];
    const phone = await stage.open(scanned, {
      ...PHONE,
      prepare: (page) => page.on("request", (request) => requests.push(request.url())),
    });
    await ask(phone, "Through the proxy");
    for (const page of [phone, presenter, projector]) await expectList(page, ["Through the proxy"]);
    assert.deepEqual(
      requests.filter((request) => !request.startsWith(url)),
      [],
    );
    assert.equal(
      requests.some((request) => request.endsWith("/events")),
      overEvents,
    );

    await press(presenter, "Settings");
    assert.ok((await ui.copied(presenter, ui.buttonIn(presenter, "Copy"))).startsWith(`${url}projector#`));
  });
}

test("the audience's page is under 50 kB compressed, cached for good, preloaded and under a strict policy", async (t) => {
  const session = await stage.server.session();
  const responses = [];
  const phone = await stage.audience(session, {
    ...PHONE,
    prepare: (page) => page.on("response", (response) => responses.push(response)),
  });
  await phone.waitForLoadState("networkidle");
  const [html, ...assets] = responses.filter((response) => !response.url().includes("/v1/"));
  const sizes = await Promise.all([html, ...assets].map((response) => response.request().sizes()));
  const bytes = sizes.reduce((sum, { responseBodySize }) => sum + responseBodySize, 0);
  t.diagnostic(`${bytes} bytes in ${sizes.length} files`);
  assert.ok(bytes > 10_000 && bytes < 50_000, `${bytes} bytes`);

  assert.match(html.headers()["content-security-policy"], /default-src 'none'; script-src 'self';/);
  for (const asset of assets) {
    assert.ok(asset.url().startsWith(`${stage.server.url}assets/`));
    assert.match(asset.headers()["cache-control"], /immutable/);
  }
  const named = await phone
    .locator("link[rel=modulepreload], script")
    .evaluateAll((all) => all.map(({ href, src }) => href ?? src));
  assert.deepEqual(
    assets
      .map((asset) => asset.url())
      .filter((url) => url.endsWith(".js"))
      .sort(),
    named.sort(),
  );
});
