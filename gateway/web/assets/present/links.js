// The owner's links for moderators and projectors.
/** @import { Link } from "../client/types.js" */
/** @import { Desk } from "./main.js" */
import { openDialog } from "../ui/dialog.js";
import { $, h, patch } from "../ui/dom.js";
import { attempt, toast } from "../ui/feedback.js";
import { dateAndTime } from "../ui/text.js";
import { button } from "../ui/widgets.js";
import { copy } from "./share.js";

const HOLDERS = { owner: "Reissued host", moderator: "Moderator", projector: "Projector" };

/** @param {Desk} desk */
export function startLinks({ api, joinUrl }) {
  async function refresh() {
    const { links } = await api.links();
    patch($("links"), links.map(row));
    return links;
  }

  /** @param {"moderator" | "projector"} role */
  async function create(role) {
    const link = await api.createLink(role);
    await refresh();
    return link;
  }

  /** @param {Link} link */
  function row(link) {
    const about = { "aria-describedby": `link-${link.id}` };
    const name = `${HOLDERS[link.role]} link ${link.id.slice(0, 4)}`;
    return h(
      "li",
      { class: "setting", "data-key": link.id },
      h("p", { id: `link-${link.id}` }, h("strong", {}, name), h("small", {}, `Made ${dateAndTime(link.created_at)}`)),
      h(
        "div",
        { class: "actions" },
        button("Copy", () => copy(link.url), { ...about, icon: "copy" }),
        button("Revoke", () => revoke(link), { ...about, class: "button quiet risky" }),
      ),
    );
  }

  /** @param {Link} link */
  function revoke({ id, role }) {
    openDialog({
      title: `Revoke this ${HOLDERS[role].toLowerCase()} link?`,
      body: h("p", {}, "Everyone who uses it is shut out at once."),
      confirm: "Revoke",
      danger: true,
      submit: () => api.revokeLink(id).then(refresh),
    });
  }

  async function openProjector() {
    const { token } = (await refresh()).find(({ role }) => role === "projector") ?? (await create("projector"));
    // On this origin, not the link's own: `localhost` may keep the screen awake, where a LAN address may not.
    const openTab = () => open(`projector#${new URLSearchParams({ session: api.id, token })}`);
    const tab = openTab();
    if (tab) tab.opener = null;
    else toast("The browser blocked the new tab.", { label: "Open it", run: openTab });
  }

  $("open-projector").onclick = () => attempt(openProjector());
  $("new-moderator").onclick = () => attempt(create("moderator"));
  $("new-projector").onclick = () => attempt(create("projector"));
  $("copy-own").onclick = () =>
    copy(new URL(`present#${new URLSearchParams({ session: api.id, token: api.token })}`, joinUrl).href);
  $("show-settings").addEventListener("click", () => attempt(refresh()));
}
