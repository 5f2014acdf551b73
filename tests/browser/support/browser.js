// Real Chromium. Each person gets a context of their own, and so their own storage.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, afterEach, before } from "node:test";
import { chromium } from "playwright-core";
import { startServer } from "./server.js";
import { PATIENCE_MS } from "./wait.js";

export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
export const LAPTOP = { viewport: { width: 1366, height: 800 } };
export const WALL = { viewport: { width: 1920, height: 1080 } };

/** Names under `.test` lead to loopback, and are insecure origins as a LAN address is. */
export function launchOptions() {
  const candidates = process.env.PATH.split(delimiter).flatMap((folder) =>
    ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)),
  );
  const executablePath = process.env.CHROMIUM ?? candidates.find((path) => existsSync(path));
  assert.ok(executablePath, "Install chromium, or set CHROMIUM to its path.");
  return { executablePath, args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP *.test 127.0.0.1"] };
}

export const launchBrowser = () => chromium.launch(launchOptions());

/**
 * A browser and a server for one test file. After each test its pages are closed, and the test fails if one of them
 * threw, broke the content security policy, or sent a field that the server does not know.
 */
export function useStage(serverOptions) {
  let contexts = [];
  let faults = [];

  const stage = {
    /** `prepare` gets the page before it loads. */
    async open(url, { prepare, ...device } = PHONE) {
      const context = await stage.browser.newContext({ locale: "en-US", reducedMotion: "reduce", ...device });
      contexts.push(context);
      context.setDefaultTimeout(PATIENCE_MS);
      context.on("weberror", (fault) => faults.push(fault.error().stack));
      context.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
      context.on("response", async (response) => {
        const problem = response.status() === 422 ? await response.text().catch(() => "") : "";
        if (/unknown field/i.test(problem)) faults.push(problem);
      });
      const page = await context.newPage();
      await prepare?.(page);
      await page.goto(url);
      return page;
    },
    audience: (session, device = PHONE) => ready(stage.open(session.audienceUrl, device), "#room"),
    presenter: (session, device = LAPTOP) => ready(stage.open(session.presentUrl, device), "#desk"),
    projector: async (session, device = WALL) => ready(stage.open(await session.projectorUrl(), device), "#screen"),
  };

  before(async () => {
    [stage.browser, stage.server] = await Promise.all([launchBrowser(), startServer(serverOptions)]);
  });
  afterEach(async () => {
    await Promise.all(contexts.map((context) => context.close()));
    const seen = faults;
    [contexts, faults] = [[], []];
    assert.deepEqual(seen, []);
  });
  after(() => Promise.all([stage.browser?.close(), stage.server?.stop()]));
  return stage;
}

async function ready(opening, view) {
  const page = await opening;
  await page.locator(view).waitFor();
  return page;
}
