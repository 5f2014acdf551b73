// A real `plenum` on loopback, and the API calls that set a scene.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { Plenum } from "../../../gateway/web/assets/client/index.js";

export const ROOT = resolve(import.meta.dirname, "../../..");
export const BINARY = resolve(ROOT, process.env.PLENUM_BIN_DIR ?? "target/debug", "plenum");
export const API_KEY = "a-key-for-the-browser-tests";
export const SECRETS = {
  PLENUM_API_KEY: API_KEY,
  PLENUM_WEBHOOK_SECRET: `whsec_${btoa("a webhook secret for the tests")}`,
  PLENUM_SECRET: "a secret for the browser tests, long enough",
};

/** A folder that is gone when the test process is. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "plenum-browser-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Spawns a process that can't outlive the tests. `stop` is `kill -9`. */
export function launch(command, args, options) {
  const child = spawn(command, args, options);
  const kill = () => child.kill("SIGKILL");
  const exited = once(child, "exit").finally(() => process.off("exit", kill));
  process.once("exit", kill);
  return { child, stop: () => (kill(), exited) };
}

async function run(listen, flags, apiKey) {
  const args = ["--listen", listen, "--admin-listen", "127.0.0.1:0", "--log-format", "json", ...flags];
  const { child, stop } = launch(BINARY, args, {
    env: { ...process.env, ...SECRETS, PLENUM_API_KEY: apiKey },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const log = [];
  for await (const line of createInterface(child.stderr)) {
    log.push(line);
    const port = line.includes('"listener":"public"') && line.match(/"address":"[^"]*:(\d+)"/)?.[1];
    if (!port) continue;
    child.stderr.resume();
    return { port: Number(port), stop };
  }
  throw new Error(`plenum did not start:\n${log.join("\n")}`);
}

/** With `durable`, it keeps its sessions on disk, and `start` brings it back on the same port after `stop`. */
export async function startServer({ host = "127.0.0.1", durable = false, flags = [], apiKey = API_KEY } = {}) {
  const allFlags = [...(durable ? ["--data-dir", scratchFolder()] : ["--in-memory"]), ...flags];
  let running = await run(`${host}:0`, allFlags, apiKey);
  const { port } = running;
  const url = `http://127.0.0.1:${port}/`;
  const client = new Plenum({ url });
  return {
    port,
    url,
    stop: () => running.stop(),
    start: async () => void (running = await run(`${host}:${port}`, allFlags, apiKey)),
    session: (options) => createSession(client, url, options),
  };
}

async function createSession(client, url, options) {
  const settings = { title: "A test session", ...options };
  const created = await client.createSession(API_KEY, settings);
  const owner = client.session(created.id, created.token);
  const pageFor = (page, token) => `${url}${page}#${new URLSearchParams({ session: created.id, token })}`;

  async function participant() {
    const { token } = await client.join({ invite: created.invite, passcode: options?.passcode });
    return client.session(created.id, token);
  }

  return {
    ...created,
    title: settings.title,
    owner,
    participant,
    audienceUrl: `${url}#invite=${created.invite}`,
    presentUrl: pageFor("present", created.token),
    projectorUrl: async () => pageFor("projector", (await owner.createLink("projector")).token),
    /** Asks as a new participant. */
    ask: async (text, name) => (await participant()).ask({ text, name }),
    /** Gives a question the votes of `count` new participants. */
    vote: ({ id }, count = 1) => Promise.all(Array.from({ length: count }, async () => (await participant()).vote(id))),
    /** The texts of all its questions, in the order asked. */
    texts: async (query) => (await owner.allQuestions({ sort: "oldest", ...query })).map(({ text }) => text),
  };
}

/** Asks `count` numbered questions as the owner, a few at a time, within a staff token's allowance. */
export async function flood({ owner }, count) {
  let next = 0;
  async function asker() {
    while (next < count) {
      const text = `Question number ${next++} of the flood`;
      while (!(await owner.ask({ text }).catch(waitOutLimit)));
    }
  }
  await Promise.all(Array.from({ length: 16 }, asker));
}

/** Has 800 people join as fast as they can, which the server takes for a surge. */
export async function surge({ participant }) {
  const joinInTurn = async () => {
    const people = [];
    while (people.length < 25) people.push(await participant());
    return people;
  };
  return (await Promise.all(Array.from({ length: 32 }, joinInTurn))).flat();
}

/** Flags under which `useUpGuesses` leaves none for a minute. */
export const FEW_GUESSES = ["--wrong-guesses", "2", "--wrong-guesses-per-minute", "1"];

/** Sends a wrong request until the server asks for proof of work. */
export async function useUpGuesses({ url }, path, body, key) {
  const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
  for (let guesses = 0; guesses < 10; guesses++) {
    const response = await fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) });
    if ((await response.json()).challenge) return;
  }
  throw new Error("The server set no challenge.");
}

async function waitOutLimit(error) {
  if (error.code !== "rate_limited") throw error;
  await new Promise((resolve) => setTimeout(resolve, error.retryAfterMs));
}
