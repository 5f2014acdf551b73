// The packed client, installed into a project that has nothing else.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { before, test } from "node:test";
import { promisify } from "node:util";
import { LAPTOP, useStage } from "../support/browser.js";
import { see } from "../support/pages.js";
import { ROOT, scratchFolder } from "../support/server.js";

const site = createServer();
await once(site.listen(0, "127.0.0.1"), "listening");
const origin = `http://127.0.0.1:${site.address().port}`;
site.unref();
const stage = useStage({ flags: ["--allowed-origins", origin] });
const project = scratchFolder();
const run = async (command, args, cwd = project) => (await promisify(execFile)(command, args, { cwd })).stdout;

/** Joins, asks, and reports how its own question came back. */
const program = ({ code }, report) => `
  import { Plenum } from "plenum-client";
  const plenum = new Plenum({ url: "${stage.server.url}" });
  const { session_id, token } = await plenum.join({ code: "${code}" });
  const session = plenum.session(session_id, token);
  const stream = session.watch();
  const stop = stream.listen(() => {
    const [question] = stream.state?.questions.values() ?? [];
    if (!question) return;
    stop();
    stream.close();
    ${report}(question.text + " over " + stream.transport);
  });
  await session.ask({ text: "Hello" });`;

before(async () => {
  await run("npm", ["pack", "--pack-destination", project], join(ROOT, "gateway/web/assets/client"));
  const { name, version } = JSON.parse(await readFile(join(ROOT, "gateway/web/assets/client/package.json")));
  await writeFile(join(project, "package.json"), '{"type": "module"}');
  await run("npm", ["install", "--offline", `./${name}-${version}.tgz`]);
});

test("it works in Node, which then exits by itself", async () => {
  await writeFile(join(project, "main.js"), program(await stage.server.session(), "console.log"));
  assert.equal(await run("node", ["main.js"]), `Hello over ${globalThis.WebSocket ? "websocket" : "sse"}\n`);
});

test("its types accept right use and refuse wrong use", async () => {
  const misuse = "\n// @ts-expect-error\nsession.react('boo');\n// @ts-expect-error\nstream.state?.session.titel;";
  await writeFile(join(project, "typed.ts"), program({ code: "1" }, "console.log") + misuse);
  const flags = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2022"];
  assert.equal(await run(join(ROOT, "node_modules/.bin/tsc"), [...flags, "typed.ts"]), "");
});

test("it works in a browser, from an allowed origin", async () => {
  const html = `<script type="importmap">{"imports": {"plenum-client": "/index.js"}}</script><body>
    <script type="module">${program(await stage.server.session(), "document.body.append")}</script>`;
  site.on("request", async ({ url }, response) => {
    const script = /^\/\w+\.js$/.test(url);
    response.setHeader("content-type", script ? "text/javascript" : "text/html");
    response.end(script ? await readFile(join(project, "node_modules/plenum-client", url)) : html);
  });
  await see(await stage.open(origin, LAPTOP), "Hello over websocket");
});
