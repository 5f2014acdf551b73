// A real nginx at /qa/, from the configuration that Plenum ships.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { launch, ROOT, scratchFolder } from "./server.js";
import { eventually } from "./wait.js";

export const BEHIND_A_PROXY = { flags: ["--trusted-proxies", "127.0.0.1/32"] };

async function freePort() {
  const probe = createServer();
  await once(probe.listen(0, "127.0.0.1"), "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

/** `edits` are further pairs of a pattern and its replacement. Resolves to the public address. */
export async function startNginx(t, server, edits = []) {
  const [folder, port] = [scratchFolder(), await freePort()];
  let site = readFileSync(join(ROOT, "deploy/nginx.conf"), "utf8");
  for (const [pattern, replacement] of [
    [/listen 443 ssl/, `listen 127.0.0.1:${port}`],
    [/^\s*ssl_.*$/gm, ""],
    [/127\.0\.0\.1:808[12]\b/g, `127.0.0.1:${server.port}`],
    ...edits,
  ]) {
    assert.match(site, pattern);
    site = site.replace(pattern, replacement);
  }
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  const config = `daemon off; master_process off; pid pid; events {} http { access_log off; ${temporary.join("")}\n${site} }`;
  writeFileSync(join(folder, "nginx.conf"), config);

  const command = existsSync("/usr/sbin/nginx") ? "/usr/sbin/nginx" : "nginx";
  t.after(launch(command, ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], { stdio: "ignore" }).stop);
  const url = `http://127.0.0.1:${port}/qa/`;
  await eventually(() =>
    fetch(`${url}healthz`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );
  return url;
}

export const STRIP_UPGRADE = [/proxy_set_header Upgrade .*/, ""];
export const REFUSE_EVENTS = [/proxy_http_version 1.1;/, "$& if ($uri ~ /events$) { return 403; }"];
