// Two members of staff act at once, and each is told the truth.
import assert from "node:assert/strict";
import { test } from "node:test";
import { useStage } from "../support/browser.js";
import * as ui from "../support/pages.js";
import { eventually } from "../support/wait.js";

const { beatenBy, confirm, expectList, fromMenu, press, row, see } = ui;
const stage = useStage();

/** The host's page, and a rival who uses the API. */
async function twoStaff(texts, options) {
  const session = await stage.server.session(options);
  const ids = [];
  for (const text of texts) ids.push((await session.ask(text)).id);
  const host = await stage.presenter(session);
  const statuses = async () => (await session.owner.allQuestions({ sort: "oldest" })).map(({ status }) => status);
  const highlighted = async () => (await session.owner.read()).state.session.highlighted;
  return { host, toast: host.locator("#toast"), rival: session.owner, ids, statuses, highlighted };
}

test("Undo does not publish a question that someone has hidden since", async () => {
  const { host, toast, rival, ids, statuses } = await twoStaff(["Rude"]);
  await press(row(host, "Rude"), "Answered");
  await ui.buttonIn(toast, "Undo").hover();
  await rival.bulk(ids, "hidden");
  await press(toast, "Undo");
  await see(toast, "That question is now hidden.");
  assert.deepEqual(await statuses(), ["hidden"]);
});

test("undo takes back the latest action, of whatever kind, and never an older one", async () => {
  const { host, toast, rival, ids, statuses, highlighted } = await twoStaff(["One", "Two", "Three"]);
  await press(row(host, "Three"), "Hide");
  await fromMenu(host, "One", "Reply");
  await host.getByLabel("Your reply").fill("At noon.");
  await confirm(host, "Save reply");
  await host.keyboard.press("z");
  await eventually(async () => "reply" in (await rival.question(ids[0])), false);

  await see(toast, "Undone.");
  await beatenBy(host, () => host.keyboard.press("z"));
  await Promise.all([host.waitForResponse("**/undo"), press(row(host, "Two"), "Highlight")]);
  assert.equal(await highlighted(), null);

  await press(row(host, "One"), "Answered");
  await fromMenu(host, "Two", "Delete");
  await confirm(host, "Delete");
  await host.keyboard.press("z");
  await see(toast, "nothing to undo");
  assert.deepEqual(await statuses(), ["answered", "hidden"]);
});

test("an action whose answer was lost is undone, and so is one whose undoing first met an outage", async () => {
  const { host, toast, statuses } = await twoStaff(["One"]);
  await host.clock.install();
  const loseAnswer = (route) => route.fetch().then(() => route.abort());
  const giveUp = async () => (await host.clock.fastForward(2_000), toast.getByText("can’t be reached").isVisible());
  await host.route("**/bulk", loseAnswer);
  await press(row(host, "One"), "Hide");
  await eventually(giveUp);
  assert.deepEqual(await statuses(), ["hidden"]);

  await host.clock.fastForward(10_000);
  await host.route("**/undo", (route) => route.abort());
  await host.keyboard.press("z");
  await eventually(giveUp);
  await host.unroute("**/undo");
  await host.keyboard.press("z");
  await eventually(statuses, ["visible"]);
});

test("the second to save a reply sees the first, keeps their text, and may then replace it", async () => {
  const { host, rival, ids } = await twoStaff(["When?"]);
  await fromMenu(host, "When?", "Reply");
  await host.getByLabel("Your reply").fill("At one.");
  await rival.updateQuestion(ids[0], { reply: "At noon." });
  await press(host, "Save reply");
  await see(host.getByRole("alert"), "Someone has changed that question's reply.");
  await see(host.getByRole("dialog"), "At noon.");
  assert.equal(await host.getByLabel("Your reply").inputValue(), "At one.");
  assert.equal((await rival.question(ids[0])).reply, "At noon.");
  await confirm(host, "Save reply");
  assert.equal((await rival.question(ids[0])).reply, "At one.");

  await see(row(host, "When?"), "At one.");
  await fromMenu(host, "When?", "Edit reply");
  await confirm(host, "Save reply"); // Unchanged, which is no conflict.
});

for (const [action, detail, left] of [
  ["delete", "A question has been deleted.", []],
  ["hidden", "That question is now hidden.", ["hidden"]],
]) {
  test(`approving a question just after a rival's "${action}" says so, and publishes nothing`, async () => {
    const { host, toast, rival, ids, statuses } = await twoStaff(["Rude"], { moderation: true });
    await beatenBy(host, () => rival.bulk(ids, action));
    await press(row(host, "Rude"), "Approve");
    await see(toast, detail);
    await host.keyboard.press("z");
    await see(toast, "There is nothing to undo.");
    assert.deepEqual(await statuses(), left);
  });
}

test("deleting counts only what was still there", async () => {
  const { host, toast, rival, ids } = await twoStaff(["One", "Two", "Three"]);
  await host.getByLabel("Select all").check();
  await press(host.locator("#selection"), "Delete");
  await rival.deleteQuestion(ids[0]);
  await confirm(host, "Delete");
  await see(toast, "2 questions deleted.");
});

test("Next question moves on by one, pressed by two people or twice, and is undone whole", async () => {
  const { host, toast, rival, ids, statuses, highlighted } = await twoStaff(["One", "Two", "Three", "Four"]);
  await rival.highlight(ids[0]);
  await beatenBy(host, () => rival.next(ids[0]));
  await press(host, "Next question");
  await see(toast, "Another question is highlighted now.");
  await see(host.locator("#on-stage"), "Two");

  await ui.buttonIn(host, "Next question").dblclick({ delay: 150 });
  await see(host.locator("#on-stage"), "Three");
  assert.deepEqual(await statuses(), ["answered", "answered", "visible", "visible"]);
  await press(toast, "Undo");
  await see(toast, "Undone.");
  assert.deepEqual([await statuses(), await highlighted()], [["answered", "visible", "visible", "visible"], ids[1]]);

  await see(host.locator("#on-stage"), "Two");
  await ui.buttonIn(host, "Next question").click({ trial: true });
  await host.keyboard.type("nnn");
  await see(host.locator("#on-stage"), "Three");
  await host.keyboard.press("z");
  await eventually(highlighted, ids[1]);
});

test("a press just after a rival has moved on is not taken for the new question", async () => {
  const { host, rival, ids, statuses } = await twoStaff(["One", "Two", "Three"]);
  await rival.highlight(ids[0]);
  await see(host.locator("#on-stage"), "One");
  const presses = ui.bodiesSentTo(host, "/next");
  await host.locator("#on-stage").evaluate((card) => {
    const pressAtOnce = () => card.querySelector("button").click();
    new MutationObserver(pressAtOnce).observe(card, { characterData: true, subtree: true });
  });
  await rival.next(ids[0]);
  await see(host.locator("#on-stage"), "Two");
  await ui.buttonIn(host, "Next question").click({ trial: true });
  assert.deepEqual([presses, await statuses()], [[], ["answered", "visible", "visible"]]);
});

test("Restore returns each question to where it was, and leaves merged ones merged", async () => {
  const texts = ["Kept", "Duplicate", "Was live", "Rejected"];
  const { host, toast, rival, ids, statuses } = await twoStaff(texts, { moderation: true });
  await rival.bulk(ids.slice(0, 3), "visible");
  await rival.merge(ids[0], [ids[1]]);
  await rival.bulk(ids.slice(2), "hidden");
  await press(host, /^Hidden/);
  await expectList(host, ["Rejected", "Was live", "Duplicate"]);
  await host.getByLabel("Select all").check();
  await press(host.locator("#selection"), "Restore");
  await see(toast, "2 questions restored.");
  assert.deepEqual(await statuses(), ["visible", "hidden", "visible", "pending"]);
});

test("a poll that a rival has run and closed is not opened again by a late click", async () => {
  const { host, toast, rival } = await twoStaff([]);
  const { id } = await rival.createPoll({ prompt: "Tea?", options: ["Yes", "No"] });
  await press(host, "Polls");
  await beatenBy(host, async () => {
    for (const status of ["open", "closed"]) await rival.updatePoll(id, { status });
  });
  await press(host, "Open poll");
  await see(toast, "closed");
});
