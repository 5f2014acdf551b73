/** @import { Event, Reaction } from "../client/types.js" */
import { h, prefersStillness } from "./dom.js";

/** @type {Record<Reaction, { emoji: string, label: string }>} */
export const REACTIONS = {
  clap: { emoji: "👏", label: "Applause" },
  heart: { emoji: "❤️", label: "Love" },
  laugh: { emoji: "😂", label: "Laughter" },
  think: { emoji: "🤔", label: "Puzzled" },
  wow: { emoji: "🤯", label: "Wow" },
};

const MOST_AFLOAT = 40;

/**
 * Lets one reaction rise through `sky`. With reduced motion it fades where it is.
 * @type {(sky: HTMLElement, kind: Reaction, across?: number, delay?: number) => void}
 */
export function float(sky, kind, across = Math.random(), delay = 0) {
  if (!REACTIONS[kind] || document.hidden || sky.childElementCount >= MOST_AFLOAT) return;
  const emoji = h("span", { style: `left: ${100 * across}%` }, REACTIONS[kind].emoji);
  const end = prefersStillness() ? "-50% 0" : `${-200 * Math.random() + 50}% -${sky.clientHeight}px`;
  sky.append(emoji);
  const timing = { duration: 2200 + 1200 * Math.random(), delay, easing: "ease-out" };
  const flight = emoji.animate({ translate: ["-50% 0", end], opacity: [0, 1, 1, 1, 0] }, timing);
  flight.onfinish = flight.oncancel = () => emoji.remove();
}

/**
 * A thousand claps look like a dozen: the number afloat grows with the logarithm of the count.
 * @type {(sky: HTMLElement, events: Event[]) => void}
 */
export function floatCrowd(sky, events) {
  for (const event of events) {
    if (event.type !== "reactions") continue;
    for (const [kind, count] of Object.entries(event.counts)) {
      for (let shown = 0; shown <= Math.log2(count); shown++) {
        float(sky, /** @type {Reaction} */ (kind), Math.random(), shown * 90);
      }
    }
  }
}
