// Measures the pages in headless Chromium: how soon a change shows, and what a proof of work and 10,000
// questions cost.
import { LAPTOP, launchBrowser, PHONE, WALL } from "../support/browser.js";
import { buttonIn } from "../support/pages.js";
import { flood, startServer } from "../support/server.js";

const TRIALS = 30;
const [browser, server] = await Promise.all([launchBrowser(), startServer()]);

async function open(url, device) {
  const page = await browser.newPage({ ...device, locale: "en-US" });
  await page.goto(url);
  await page.locator("#loading").waitFor({ state: "hidden" });
  return page;
}

function report(what, samples) {
  const at = (share) => samples.toSorted((a, b) => a - b)[Math.ceil(share * samples.length) - 1].toFixed(0);
  console.log(`${what}: median ${at(0.5)} ms, p95 ${at(0.95)} ms, worst ${at(1)} ms (${samples.length} samples)`);
}

/** From the start of `request` until the text is on every page, or gone from every page. */
async function timeUntil(pages, text, present, request) {
  const start = performance.now();
  const shown = ([text, present]) => document.body.textContent.includes(text) === present;
  await Promise.all([request(), ...pages.map((page) => page.waitForFunction(shown, [text, present]))]);
  return performance.now() - start;
}

/** Solves challenges of the server's size in the page, and notes the longest that each kept a frame waiting. */
async function timeProofs(trials) {
  const { solve } = await import(document.querySelector("link[href$='proof.js']").href);
  const [times, stalls] = [[], []];
  let [lastFrame, stall] = [performance.now(), 0];
  requestAnimationFrame(function onFrame() {
    stall = Math.max(stall, performance.now() - lastFrame);
    lastFrame = performance.now();
    requestAnimationFrame(onFrame);
  });
  for (let trial = 0; trial < trials; trial++) {
    const start = performance.now();
    stall = 0;
    await solve({ token: String(trial).padStart(32, "t"), bits: 16, count: 16 });
    times.push(performance.now() - start);
    stalls.push(stall);
  }
  return { times, stalls };
}

for (const rate of [1, 4]) {
  const page = await open(server.url, PHONE);
  await (await page.context().newCDPSession(page)).send("Emulation.setCPUThrottlingRate", { rate });
  const { times, stalls } = await page.evaluate(timeProofs, 15);
  report(`A proof of work, with the processor slowed ${rate} times`, times);
  report("Its longest frame", stalls);
  await page.close();
}

const small = await server.session();
const [phone, projector] = [await open(small.audienceUrl, PHONE), await open(await small.projectorUrl(), WALL)];
const [hides, answers] = [[], []];
for (let trial = 0; trial < TRIALS; trial++) {
  let question;
  await timeUntil([phone, projector], "Rude", true, async () => (question = await small.ask("Rude")));
  hides.push(await timeUntil([phone, projector], "Rude", false, () => small.owner.bulk([question.id], "hidden")));
}
const poll = await small.owner.createPoll({ prompt: "Well?", options: ["Yes", "No"], open: true, show_results: true });
for (let trial = 1; trial <= TRIALS; trial++) {
  const person = await small.participant();
  answers.push(await timeUntil([projector], `${trial} answer`, true, () => person.answer(poll.id, [0])));
}
report("A hidden question leaves a phone and the projector", hides);
report("A poll answer reaches the projector", answers);
await Promise.all([phone.close(), projector.close()]);

const large = await server.session();
await flood(large, 10_000);
const start = performance.now();
const presenter = await open(large.presentUrl, LAPTOP);
await buttonIn(presenter, "Live 10,000").waitFor();
console.log(`The presenter's page holds 10,000 questions after ${(performance.now() - start).toFixed(0)} ms`);

const asking = setInterval(() => large.owner.ask({ text: "One more" }), 50);
const frames = await presenter.evaluate(async () => {
  const times = [];
  while (times.length <= 600) {
    times.push(await new Promise(requestAnimationFrame));
    scrollBy(0, 40);
  }
  return times.slice(1).map((time, index) => time - times[index]);
});
clearInterval(asking);
report("A frame while it scrolls 40 px a frame, with 20 questions a second arriving", frames);
console.log(`It holds ${await presenter.locator("*").count()} elements`);
await browser.close();
await server.stop();
