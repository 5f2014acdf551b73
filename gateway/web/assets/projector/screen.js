// Being a big screen that nobody attends to.

const IDLE_AFTER_MS = 3_000;

/** The browser drops the lock whenever the tab is hidden, and offers none on plain HTTP. */
export function keepAwake() {
  const request = () => document.hidden || navigator.wakeLock?.request("screen").catch(() => {});
  document.addEventListener("visibilitychange", request);
  request();
}

/**
 * The button, and the pointer, show only while the pointer moves.
 * @param {HTMLElement} button
 */
export function offerFullScreen(button) {
  button.hidden = !document.fullscreenEnabled;
  button.onclick = () =>
    document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen();
  let timer = 0;
  addEventListener("pointermove", () => {
    document.body.classList.add("attended");
    clearTimeout(timer);
    timer = setTimeout(() => document.body.classList.remove("attended"), IDLE_AFTER_MS);
  });
}
