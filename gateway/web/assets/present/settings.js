// The session's title and passcode, its export, and its end.
/** @import { Desk } from "./main.js" */
import { openDialog } from "../ui/dialog.js";
import { $, h, patch } from "../ui/dom.js";
import { attempt } from "../ui/feedback.js";
import { showNotice } from "../ui/page.js";
import { forgetRecent } from "../ui/recents.js";
import { plural } from "../ui/text.js";
import { startLinks } from "./links.js";
import { startMutes } from "./mutes.js";
import { download } from "./share.js";

/** @type {(label: string, attributes: Record<string, unknown>) => HTMLElement} */
const textField = (label, attributes) =>
  h(
    "label",
    { class: "field" },
    label,
    h("input", { type: "text", name: "value", dir: "auto", autocomplete: "off", ...attributes }),
  );

/** @param {Desk} desk */
export function startSettings(desk) {
  const { api, stream, state } = desk;
  if (desk.owner) startLinks(desk);
  const drawMutes = startMutes(desk);

  /** @type {(ending: string, format: "csv" | "json", table?: "polls") => () => unknown} */
  const exporter = (ending, format, table) => () =>
    attempt(api.export(format, table).then((file) => download(file, state().session.title, ending)));
  $("export-questions").onclick = exporter("questions.csv", "csv");
  $("export-polls").onclick = exporter("polls.csv", "csv", "polls");
  $("export-json").onclick = exporter("export.json", "json");

  $("rename").onclick = () =>
    openDialog({
      title: "Rename the session",
      body: textField("Title", { value: state().session.title, required: true }),
      confirm: "Rename",
      submit: (values) => api.update({ title: String(values.get("value")) }),
    });

  $("set-passcode").onclick = () =>
    openDialog({
      title: "Set a passcode",
      body: [
        textField("New passcode", { autocapitalize: "off", spellcheck: "false" }),
        h("p", { class: "hint" }, "Leave it empty for none. Those who have joined stay in."),
      ],
      confirm: "Save",
      submit: (values) => api.update({ passcode: String(values.get("value")) }),
    });

  $("end").onclick = () =>
    openDialog({
      title: "End this session?",
      body: h(
        "p",
        {},
        "Questions, votes and poll answers stop for good. You can still read, moderate and export until it expires.",
      ),
      confirm: "End session",
      danger: true,
      submit: api.end,
    });

  $("erase").onclick = () =>
    openDialog({
      title: "Erase this session?",
      body: h(
        "p",
        {},
        `This deletes ${plural(state().questions.size, "question")}, ${plural(state().polls.size, "poll")} and every link, for good. Export first if you need them.`,
      ),
      confirm: "Erase for good",
      danger: true,
      async submit() {
        await api.erase();
        stream.close();
        forgetRecent(api.token);
        showNotice(
          "trash",
          "Session erased",
          "Its questions, polls and links are gone.",
          h("a", { class: "button primary", href: "create" }, "Create a session"),
        );
      },
    });

  return () => {
    const { session } = state();
    patch($("title-now"), session.title);
    patch($("passcode-now"), session.has_passcode ? "Needed to join" : "None: the code is enough to join");
    $("end-setting").hidden = session.ended;
    drawMutes();
  };
}
