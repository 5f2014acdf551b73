// What this browser remembers. Where storage is blocked, the tab's history entry stands in: it survives a reload.

const PREFIX = `plenum:${new URL(".", location.href).pathname}`;

/** @type {(name: string) => any} */
export const recallInTab = (name) => history.state?.[name];

/** @type {(name: string, value: unknown) => void} */
export function rememberInTab(name, value) {
  try {
    history.replaceState({ ...history.state, [name]: value }, "");
  } catch {
    // Safari refuses frequent changes. The next one will carry the value.
  }
}

/** @type {(name: string) => any} */
export function recall(name) {
  try {
    return recallInTab(name) ?? JSON.parse(localStorage.getItem(PREFIX + name) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

/**
 * `undefined` forgets.
 * @type {(name: string, value: unknown) => void}
 */
export function remember(name, value) {
  try {
    if (value === undefined) localStorage.removeItem(PREFIX + name);
    else localStorage.setItem(PREFIX + name, JSON.stringify(value));
    if (recallInTab(name) !== undefined) rememberInTab(name, undefined);
  } catch {
    rememberInTab(name, value);
  }
}
