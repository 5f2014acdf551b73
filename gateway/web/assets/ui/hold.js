// Knows when someone is using a list, and so when it must not move.

const AFTER_TOUCH_MS = 1_500;
const AFTER_POINTER_MS = 300;

/**
 * @param {HTMLElement} element
 * @param {() => void} released called when the hold may have ended
 * @returns {() => boolean} whether the list is held
 */
export function watchHold(element, released) {
  let held = false;
  let timer = 0;
  const hold = () => {
    clearTimeout(timer);
    held = true;
  };
  /** @param {number} ms */
  const releaseAfter = (ms) => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      held = false;
      released();
    }, ms);
  };

  element.addEventListener("pointerenter", ({ pointerType }) => pointerType === "touch" || hold());
  element.addEventListener(
    "pointerleave",
    ({ pointerType }) => pointerType === "touch" || releaseAfter(AFTER_POINTER_MS),
  );
  // Touch events go on through a scroll, where pointer events are cancelled. They also outlive their target's
  // removal, but then no longer bubble.
  const touch = (/** @type {TouchEvent} */ { target }) => {
    hold();
    for (const type of ["touchend", "touchcancel"]) {
      target?.addEventListener(type, () => releaseAfter(AFTER_TOUCH_MS), { once: true });
    }
  };
  element.addEventListener("touchstart", touch, { passive: true });
  element.addEventListener("focusout", () => setTimeout(released));

  return () => held || element.matches(":focus-visible") || !!element.querySelector(":focus-visible");
}
