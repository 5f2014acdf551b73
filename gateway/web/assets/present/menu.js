/** @import { Icon } from "../ui/icons.js" */
import { showModal } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { button } from "../ui/widgets.js";

const MARGIN_PX = 8;

/**
 * A few more actions, beside the button that asked for them.
 * @param {HTMLElement} opener
 * @param {(false | { label: string, icon: Icon, danger?: boolean, run(): unknown })[]} items
 */
export function openMenu(opener, items) {
  const buttons = items
    .filter((item) => !!item)
    .map(({ label, icon, danger, run }) => {
      const choose = () => {
        menu.close();
        run();
      };
      return button(label, choose, { icon, class: danger ? "button quiet risky" : "button quiet" });
    });
  const menu = h("dialog", { class: "menu", "aria-label": "More actions" }, buttons);
  menu.onclick = ({ target }) => target === menu && menu.close();
  menu.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    buttons.at((buttons.findIndex((item) => item === event.target) + step) % buttons.length)?.focus();
  };
  showModal(menu);

  const { top, bottom, right } = opener.getBoundingClientRect();
  const fitsBelow = bottom + menu.offsetHeight + MARGIN_PX < innerHeight;
  menu.style.top = `${Math.max(MARGIN_PX, fitsBelow ? bottom : top - menu.offsetHeight)}px`;
  menu.style.left = `${Math.max(MARGIN_PX, right - menu.offsetWidth)}px`;
}
