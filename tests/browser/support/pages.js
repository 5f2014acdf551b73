// What people do and see on the pages.
import { readFile } from "node:fs/promises";
import { parse } from "csv-parse/sync";
import jsQR from "jsqr";
import { PNG } from "pngjs";
import { API_KEY } from "./server.js";
import { eventually } from "./wait.js";

/** A string names the whole label. */
export const buttonIn = (scope, name) => scope.getByRole("button", { name, exact: true });
export const press = (scope, name) => buttonIn(scope, name).click();
export const row = (page, text) => page.locator("#questions > li", { hasText: text });
export const askBox = (page) => page.getByLabel("Your question");
export const see = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();
export const listed = (page) => page.locator("#questions .question-text, #top .top-text").allTextContents();
export const expectList = (page, texts) => eventually(() => listed(page), texts);
export const expectText = (locator, text) => eventually(() => locator.textContent(), text);

export async function type(page, text, name) {
  await askBox(page).fill(text);
  if (name) await page.getByLabel("Your name").fill(name);
  await press(page, "Send");
}

export async function ask(page, text, name) {
  await type(page, text, name);
  await eventually(() => askBox(page).inputValue(), "");
}

export const comeOnline = (page) => page.evaluate(() => dispatchEvent(new Event("online")));

export const voteButton = (page, text) => row(page, text).getByRole("button", { name: "Upvote" });

export async function joinByCode(page, code) {
  await page.getByLabel("Enter the code").fill(code);
  await press(page, "Join");
}

/** Presses a dialog's button, and waits for its work to be done. */
export async function confirm(page, name) {
  await press(page.getByRole("dialog"), name);
  await page.getByRole("dialog").waitFor({ state: "hidden" });
}

export async function fromMenu(page, text, item) {
  await press(row(page, text), "More");
  await press(page.getByRole("dialog"), item);
}

/** Lets `rival` act while the page's next write is on its way. */
export async function beatenBy(page, rival) {
  let beaten = false;
  await page.route("**/v1/sessions/**", async (route) => {
    if (!beaten && route.request().method() !== "GET") {
      beaten = true;
      await rival();
    }
    await route.fallback();
  });
}

/** The bodies that the page sends to this route from now on. */
export function bodiesSentTo(page, route) {
  const bodies = [];
  page.on("request", (request) => request.url().endsWith(route) && bodies.push(request.postDataJSON()));
  return bodies;
}

export const createUrl = (base) => `${base}create#key=${API_KEY}`;

/** Fills in the rest of the create page, and gives the new session's code. */
export async function createSession(page, title) {
  await page.getByLabel("Title").fill(title);
  await press(page, "Create session");
  await page.locator("#desk").waitFor();
  return page.locator("#code").textContent();
}

export async function opensTab(page, name) {
  const [tab] = await Promise.all([page.context().waitForEvent("page"), press(page, name)]);
  return tab;
}

export async function download(page, name) {
  const [file] = await Promise.all([page.waitForEvent("download"), press(page, name)]);
  return readFile(await file.path(), "utf8");
}

export const downloadCsv = async (page, name) => parse(await download(page, name), { bom: true, columns: true });

/** Reads the QR code from the pixels on screen, as a phone would. */
export async function scanQr(page) {
  const { data, width, height } = PNG.sync.read(await page.locator("#qr").screenshot());
  return jsQR(new Uint8ClampedArray(data), width, height)?.data;
}

/** Presses a copy button, and pastes what it copied. */
export async function copied(page, button) {
  await button.click();
  await see(page, "Link copied.");
  const scratch = await page.context().newPage();
  await scratch.setContent("<input autofocus>");
  await scratch.locator("input").press("ControlOrMeta+V");
  return scratch
    .locator("input")
    .inputValue()
    .finally(() => scratch.close());
}
