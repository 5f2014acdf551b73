// Explains the wait while the client does a proof of work.
import { patch } from "./dom.js";

const WORKING = "Many wrong tries came from this network, so your device is doing a check. This takes a few seconds…";

/**
 * @template T
 * @param {HTMLElement[]} places where to say so
 * @param {(options: { onChallenge(): void }) => Promise<T>} send
 */
export async function showingProof(places, send) {
  const before = places.map((place) => place.textContent);
  try {
    return await send({ onChallenge: () => places.forEach((place) => patch(place, WORKING)) });
  } finally {
    places.forEach((place, index) => (place.textContent = before[index]));
  }
}
