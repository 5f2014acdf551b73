/** @import { SessionClient } from "../client/index.js" */
import { $ } from "./dom.js";
import { patiently } from "./page.js";
import { spacedCode } from "./text.js";

/**
 * Fills in a page's `qr`, `code` and `address`.
 * @param {SessionClient} api
 */
export async function showInvite(api) {
  const [invite, qr] = await Promise.all([api.invite(patiently), api.qr(patiently)]);
  const { host, pathname } = new URL(invite.join_url);
  $("qr").setAttribute("src", URL.createObjectURL(qr));
  $("code").textContent = spacedCode(invite.code);
  $("address").textContent = host + pathname.replace(/\/$/, "");
  return invite;
}
