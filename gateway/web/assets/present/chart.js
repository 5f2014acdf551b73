// The audience over time: the server's sample for each minute, then what this page has seen since.
/** @import { Audience, Sample } from "../client/types.js" */
/** @import { History } from "./history.js" */
/** @import { Desk } from "./main.js" */
import { $, h, patch, svg } from "../ui/dom.js";
import { clockTime, dateAndTime, number } from "../ui/text.js";

const [WIDTH, HEIGHT] = [300, 64];
const MINUTE_MS = 60_000;
const SAMPLE_EVERY_MS = 2_000;
const FINE_FOR_MS = 3_600_000;
const DAY_MS = 86_400_000;

/** @typedef {Audience & { time: number }} Point */

/** @type {(desk: Desk, history: History) => () => void} */
export function startChart({ state }, history) {
  /** @type {Point[]} */
  let points = [];
  /** @type {Sample[]} */
  let adopted = [];

  /** @param {Sample[]} samples */
  function adopt(samples) {
    adopted = samples;
    // A sample covers the minute that follows its time, so drawn there it would show a surge before it came.
    const stored = samples
      .map(({ at, ...counts }) => ({ ...counts, time: Date.parse(at) + MINUTE_MS }))
      .filter(({ time }) => time <= Date.now());
    if (stored.length === 0) return;
    const after = Math.max(stored[stored.length - 1].time, Date.now() - FINE_FOR_MS);
    points = [...stored, ...points.filter(({ time }) => time > after)];
  }

  return () => {
    if (history.latest.samples !== adopted) adopt(history.latest.samples);
    const now = { ...state().audience, time: Date.now() };
    if (now.time - (points.at(-1)?.time ?? 0) >= SAMPLE_EVERY_MS) points.push(now);
    drawChart([...points, now]);
  };
}

/** @param {Point[]} points */
function drawChart(points) {
  const start = points[0].time;
  const span = Math.max(1, points[points.length - 1].time - start);
  const peak = Math.max(...points.map(({ active }) => active));
  const top = Math.max(1, peak, ...points.map(({ joined }) => joined));
  /** @type {(point: Point, index: number) => number} The last point is now, however young the chart. */
  const x = ({ time }, index) => (index === points.length - 1 ? WIDTH : Math.round((WIDTH * (time - start)) / span));
  /** @param {number} count */
  const y = (count) => (HEIGHT - 2 - ((HEIGHT - 4) * count) / top).toFixed(1);
  /** @param {keyof Audience} count */
  const line = (count) => points.map((point, index) => `${x(point, index)},${y(point[count])}`).join(" ");
  const since = span < DAY_MS ? clockTime(start) : dateAndTime(start);
  const label = `The audience since ${since}: at most ${number(peak)} at once`;
  patch(
    $("chart"),
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": label },
      svg("polygon", { class: "chart-area", points: `0,${HEIGHT} ${line("active")} ${WIDTH},${HEIGHT}` }),
      svg("polyline", { class: "chart-joined", points: line("joined") }),
      svg("polyline", { class: "chart-active", points: line("active") }),
    ),
    h(
      "p",
      { class: "chart-axis", "aria-hidden": true },
      h("span", {}, since),
      h("span", {}, `peak ${number(peak)}`),
      h("span", {}, "now"),
    ),
  );
}
