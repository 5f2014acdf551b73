// A live list that holds still while it is in use, and draws only the rows near the screen.
/** @import { Child } from "./dom.js" */
import { h, patch, prefersStillness } from "./dom.js";
import { watchHold } from "./hold.js";
import { plural } from "./text.js";
import { button } from "./widgets.js";

const DRAW_ALL_UP_TO = 40;
const BEYOND_SCREEN_PX = 700;
const GUESSED_HEIGHT_PX = 112;

/** @template {{ id: string }} T */
export class LiveList {
  /** @type {string[]} The ids in the order shown, which lags while the list is held. */
  order = [];
  #element;
  #catchUp;
  #source;
  #isHeld;
  #sortNext = false;
  #range = { first: 0, end: 0, above: 0, below: 0 };
  /** @type {Map<string, number>} */
  #heights = new Map();
  /** @type {Set<string>} */
  #dismissed = new Set();
  /** @type {Set<string>} Those that came while the list was held. */
  #late = new Set();

  /**
   * @param {HTMLElement} element
   * @param {HTMLElement} catchUp where to offer the new order while the old one is held
   * @param {{ find(id: string): T | undefined, row(item: T): Child, redraw(): void }} source
   *   `find` gives an item for as long as it belongs in this list
   */
  constructor(element, catchUp, source) {
    this.#element = element;
    this.#catchUp = catchUp;
    this.#source = source;
    this.#isHeld = watchHold(element, source.redraw);
    const onScroll = () => {
      const { first, end } = this.#rangeAt(-element.getBoundingClientRect().top);
      if (first !== this.#range.first || end !== this.#range.end) this.steady(() => this.#draw());
    };
    addEventListener("scroll", onScroll, { passive: true });
    addEventListener("resize", onScroll);
  }

  /** Takes the true order now, held or not. */
  resort() {
    this.#sortNext = true;
    this.#source.redraw();
  }

  /**
   * Lets these rows close up when they leave, since it is the person holding the list who sends them away.
   * @param {string[]} ids
   */
  dismiss(ids) {
    for (const id of ids) this.#dismissed.add(id);
  }

  /**
   * While held, rows keep their places, one that has left leaves a gap, and new ones wait at the end.
   * @param {T[]} items
   */
  show(items) {
    const ids = items.map(({ id }) => id);
    if (this.#isHeld() && !this.#sortNext) {
      const kept = this.order.filter((id) => this.#source.find(id) || !this.#dismissed.delete(id));
      const known = new Set(kept);
      const arrivals = ids.filter((id) => !known.has(id));
      for (const id of arrivals) this.#late.add(id);
      this.order = kept.concat(arrivals);
    } else {
      this.order = ids;
      this.#late.clear();
      for (const id of this.#dismissed) if (!this.#source.find(id)) this.#dismissed.delete(id);
    }
    const arrived = ids.filter((id, index) => this.#late.has(id) && this.order[index] !== id).length;
    const behind = this.order.some((id, index) => id !== ids[index]);
    const label = arrived ? `Show ${plural(arrived, "new question")}` : "Update the order";
    patch(this.#catchUp, behind && button(label, () => this.resort(), { class: "button primary", icon: "undo" }));
    this.#draw();
  }

  /**
   * Runs `change`, which may alter anything on the page, and scrolls so that the rows in use stay where they were.
   * @param {() => void} change
   */
  steady(change) {
    const listTop = this.#top();
    const before = new Map(this.#rows().map((row) => [row, row.offsetTop]));
    const onScreen = this.#rows().filter(
      (row) => listTop + row.offsetTop + row.offsetHeight > 0 && listTop + row.offsetTop < innerHeight,
    );
    const hovered = onScreen.filter((row) => row.matches(":hover"));
    const held = this.#isHeld();
    const order = this.order;
    change();
    const resorted = this.#sortNext;
    this.#sortNext = false;
    if (!held || resorted) this.#element.style.marginTop = document.body.style.minHeight = "";

    const shifts = (held ? [...hovered, ...onScreen] : onScreen)
      .filter((row) => row.isConnected)
      .map((row) => this.#top() + row.offsetTop - listTop - (before.get(row) ?? 0));
    // Left alone, rows may trade places, and the median follows the many that did not.
    const shift = held ? shifts[0] : shifts.sort((a, b) => a - b)[shifts.length >> 1];
    if (!resorted && (held || listTop < 0)) {
      if (Math.abs(shift) >= 1) this.#scrollBy(shift);
    } else if (order !== this.order && !prefersStillness()) {
      for (const [row, top] of before) {
        if (!row.isConnected || top === row.offsetTop) continue;
        row.animate({ translate: [`0 ${top - row.offsetTop}px`, "0 0"] }, { duration: 250, easing: "ease-out" });
      }
    }
  }

  /**
   * A page that has no room to scroll that far is given some, until the list is let go.
   * @param {number} shift
   */
  #scrollBy(shift) {
    const { style } = this.#element;
    const target = scrollY + shift;
    if (target < 0) style.marginTop = `${parseFloat(style.marginTop || "0") - target}px`;
    else document.body.style.minHeight = `${target + innerHeight}px`;
    scrollTo(scrollX, target);
  }

  /** The id of the row that has the focus. */
  get focused() {
    return this.#rows().find((row) => row.contains(document.activeElement))?.dataset.key;
  }

  /**
   * Moves the focus by `step` rows, or to the first row on screen.
   * @param {number} step
   */
  moveFocus(step) {
    const rows = this.#rows();
    const index = rows.findIndex((row) => row.contains(document.activeElement));
    const row = index < 0 ? rows.find((row) => row.getBoundingClientRect().top >= 0) : rows[index + step];
    row?.focus({ preventScroll: true });
    row?.scrollIntoView({ block: "nearest" });
  }

  #top = () => this.#element.getBoundingClientRect().top;
  #rows = () => /** @type {HTMLElement[]} */ ([...this.#element.children]);

  /** @param {number} scrolled how far the list's top is above the screen's */
  #rangeAt(scrolled) {
    const range = { first: 0, end: this.order.length, above: 0, below: 0 };
    if (range.end <= DRAW_ALL_UP_TO) return range;
    let y = 0;
    this.order.forEach((id, index) => {
      const height = this.#heights.get(id) ?? GUESSED_HEIGHT_PX;
      if (y + height < scrolled - BEYOND_SCREEN_PX) {
        range.first++;
        range.above += height;
      } else if (y > Math.max(0, scrolled + innerHeight) + BEYOND_SCREEN_PX) {
        range.end = Math.min(range.end, index);
        range.below += height;
      }
      y += height;
    });
    return range;
  }

  #draw() {
    const active = /** @type {HTMLElement} */ (document.activeElement);
    const focusedAt = this.#rows().findIndex((row) => row.contains(active));
    const { focused } = this;
    const { first, end, above, below } = (this.#range = this.#rangeAt(-this.#top()));
    patch(
      this.#element,
      this.order.slice(first, end).map((id, index) => this.#row(id, first + index)),
    );
    this.#element.style.padding = `${above}px 0 ${below}px`;
    const rows = this.#rows();
    for (const row of rows) if (row.offsetHeight) this.#heights.set(row.dataset.key ?? "", row.offsetHeight);

    if (!focused || document.activeElement === active) return;
    // The focus goes back where it was, or to its row, or to the row that took its place.
    const heir = this.order.includes(focused)
      ? rows.find((row) => row.dataset.key === focused)
      : (rows[focusedAt] ?? rows.at(-1));
    (active.isConnected ? active : (heir ?? this.#element)).focus({ preventScroll: true });
  }

  /** @type {(id: string, index: number) => HTMLElement} */
  #row(id, index) {
    const item = this.#source.find(id);
    const place = { "data-key": id, tabindex: -1, "aria-posinset": index + 1, "aria-setsize": this.order.length };
    if (item) return h("li", place, this.#source.row(item));
    const style = `height: ${this.#heights.get(id) ?? GUESSED_HEIGHT_PX}px`;
    return h("li", { ...place, style }, h("p", { class: "gap" }, "No longer in this list"));
  }
}
