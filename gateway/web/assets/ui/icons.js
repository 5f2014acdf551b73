import { svg } from "./dom.js";

const PATHS = {
  alert: "M12 4 2.5 20h19zM12 10v4m0 3v.01",
  chat: "M4 5h16v11H10l-4 4v-4H4zM8 9h8m-8 3.5h5",
  check: "m5 12.5 4.5 4.5L19 7.5",
  clock: "M12 3a9 9 0 1 0 .01 0zM12 7.5V12l3 2",
  close: "m6 6 12 12M18 6 6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  download: "M12 4v11m-5-4.5 5 5 5-5M5 20h14",
  expand: "M4 9V4h5m6 0h5v5m0 6v5h-5m-6 0H4v-5",
  hide: "M3 12s3.3-6 9-6 9 6 9 6-3.3 6-9 6-9-6-9-6zM4.5 4.5l15 15",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  merge: "M6 20c0-6 6-5 6-11 0 6 6 5 6 11M12 9V4M8.5 7.5 12 4l3.5 3.5",
  more: "M5 11.5v1m7-1v1m7-1v1",
  mute: "M4 9.5v5h3l5 4v-13l-5 4zM16 9.5l5 5m0-5-5 5",
  people: "M9 4.5a3.5 3.5 0 1 0 .01 0zM3 20a6 5.5 0 0 1 12 0M16 4.8a3.5 3.5 0 0 1 0 6.4m2 3.8c2 1 3 2.7 3 5",
  plus: "M12 5v14M5 12h14",
  poll: "M5 20v-8m7 8V4m7 16V9",
  reply: "M9 6 4 11l5 5m-5-5h10a6 6 0 0 1 6 6v1",
  screen: "M3 5h18v11H3zM12 16v4m-4 0h8",
  search: "M10.5 4a6.5 6.5 0 1 0 .01 0zM15.5 15.5 20 20",
  settings: "M4 7h9m4 0h3M4 17h3m4 0h9M15 5a2 2 0 1 0 .01 0zM9 15a2 2 0 1 0 .01 0z",
  star: "m12 3.5 2.7 5.5 6 .9-4.4 4.2 1 6-5.3-2.8-5.3 2.8 1-6L3.3 9.9l6-.9z",
  trash: "M4 7h16M9.5 7V4h5v3M6 7l1 13h10l1-13",
  undo: "M4 5v5h5M4.5 10A8 8 0 1 1 5 15.5",
  up: "m6 14.5 6-6 6 6",
};

/** @typedef {keyof typeof PATHS} Icon */

/** @type {(name: Icon) => SVGElement} */
export const icon = (name) =>
  svg(
    "svg",
    { class: `icon icon-${name}`, viewBox: "0 0 24 24", "aria-hidden": true },
    svg("path", { d: PATHS[name] }),
  );

/** Draws the icons that a page's own HTML names with `data-icon`. */
export function drawIcons() {
  for (const element of document.querySelectorAll("[data-icon]")) {
    element.prepend(icon(/** @type {Icon} */ (element.getAttribute("data-icon"))));
  }
}
