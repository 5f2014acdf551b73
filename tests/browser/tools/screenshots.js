// Redraws the pictures in docs/images. Given a folder, draws every page there instead: each size, light and dark.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { LAPTOP, launchBrowser, PHONE, WALL } from "../support/browser.js";
import { allHands } from "../support/scene.js";
import { API_KEY, ROOT, startServer } from "../support/server.js";

const everything = process.argv[2];
const folder = everything ?? join(ROOT, "docs/images");
const IN_THE_DOCS = ["audience-phone", "presenter-laptop", "projector-wall"];
const DEVICES = { phone: PHONE, laptop: LAPTOP, wall: WALL };

const [browser, server] = await Promise.all([
  launchBrowser(),
  startServer({ flags: ["--public-url", "https://ask.example.org"] }),
]);
mkdirSync(folder, { recursive: true });

async function shoot(name, url, devices, act) {
  for (const device of devices) {
    if (!everything && !IN_THE_DOCS.includes(`${name}-${device}`)) continue;
    const page = await browser.newPage({ ...DEVICES[device], locale: "en-US", reducedMotion: "reduce" });
    await page.goto(url);
    await page.locator("#loading").waitFor({ state: "hidden" });
    await act?.(page);
    await page.waitForTimeout(300);
    for (const colorScheme of everything ? ["light", "dark"] : ["light"]) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({
        path: join(folder, everything ? `${name}-${device}-${colorScheme}.png` : `${name}.png`),
      });
    }
    await page.close();
  }
}

const press = (name) => (page) => page.getByRole("button", { name }).first().click();
const empty = await server.session({ title: "Physics 101, Tuesday" });
await shoot("join", server.url, ["phone", "laptop"]);
await shoot("create", `${server.url}create#key=${API_KEY}`, ["phone", "laptop"]);
await shoot("audience-empty", empty.audienceUrl, ["phone"]);
await shoot("projector-empty", await empty.projectorUrl(), ["wall"]);

const session = await allHands(server, { moderation: true });
for (const text of ["Who decides the hiring plan?", "Could meetings start later?"]) await session.ask(text);
const showLive = press(/^Live/);
const projectorUrl = await session.projectorUrl();
await shoot("audience", session.audienceUrl, ["phone", "laptop"], press("Upvote"));
await session.owner.highlight(session.questions[0].id);
await shoot("projector", projectorUrl, ["wall"]);
await shoot("presenter", session.presentUrl, ["phone", "laptop", "wall"], showLive);
await shoot("merge", session.presentUrl, ["laptop"], async (page) => {
  await showLive(page);
  await press("More")(page);
  await press("Find duplicates")(page);
});
await shoot("room", session.presentUrl, ["phone"], press("Room"));
await shoot("settings", session.presentUrl, ["phone", "laptop"], press("Settings"));

await session.owner.highlight(session.questions[0].id, false);
await session.runPoll();
await shoot("audience-poll", session.audienceUrl, ["phone"], (page) => page.getByLabel("Reliability").check());
await shoot("presenter-poll", session.presentUrl, ["laptop"], press("Polls"));
await shoot("projector-poll", projectorUrl, ["wall"]);
await Promise.all([browser.close(), server.stop()]);
