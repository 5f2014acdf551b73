// The page at `/create`.
import { PlenumError } from "../client/index.js";
import { onSubmit } from "../ui/dialog.js";
import { $, field } from "../ui/dom.js";
import { lifetimeChoices } from "../ui/lifetimes.js";
import { fragment, plenum, setFragment, startPage } from "../ui/page.js";
import { showingProof } from "../ui/proving.js";
import { recentLink, recents, saveRecent } from "../ui/recents.js";
import { recall, remember } from "../ui/storage.js";

/** @param {string | undefined} key */
function useKey(key) {
  remember("api-key", key);
  field("key").value = key ?? "";
  $("key-field").hidden = !!key;
  $("key-kept").hidden = !key;
}

function askForKey() {
  useKey(undefined);
  field("key").focus();
}

/** @param {FormData} values */
async function create(values) {
  const key = field("key").value.trim();
  const title = field("title").value.trim();
  const settings = {
    title,
    moderation: values.has("moderation"),
    passcode: field("passcode").value || undefined,
    ttl_seconds: Number(values.get("ttl_seconds")) || undefined,
  };
  try {
    const { id, token } = await showingProof([$("create-status")], (options) =>
      plenum.createSession(key, settings, options),
    );
    useKey(key);
    saveRecent({ id, role: "owner", token, title });
    // Not the answer's `url`: that may name another origin, where this browser keeps other storage.
    location.assign(`present#${new URLSearchParams({ session: id, token })}`);
  } catch (error) {
    if (!(error instanceof PlenumError && error.status === 401)) throw error;
    askForKey();
    throw new Error("This server doesn’t accept that API key.", { cause: error });
  }
}

startPage();
useKey(fragment().get("key") ?? recall("api-key"));
setFragment({}); // The presenter's screen may well be on the wall.
$("lifetimes").append(...lifetimeChoices());
$("forget-key").onclick = askForKey;
onSubmit($("create-form"), $("create-problem"), create);

// Also fires on going back, when the list has gained the new session.
addEventListener("pageshow", () => {
  const hosted = recents().filter(({ role }) => role !== "participant");
  $("recent-list").replaceChildren(...hosted.map(recentLink));
  $("no-recents").hidden = hosted.length > 0;
});
