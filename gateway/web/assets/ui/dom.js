// Builds elements, and brings the page in line with them. Strings only ever become text nodes.
/** @typedef {Node | string | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[]} Child */

/** Set as properties, where the rest are attributes. */
const PROPERTIES = ["onclick", "onchange", "oninput", "checked"];

/**
 * The element with this id.
 * @type {<T extends HTMLElement = HTMLElement>(id: string) => T}
 */
export const $ = (id) => /** @type {any} */ (document.getElementById(id));

/** @type {(id: string) => HTMLInputElement} */
export const field = (id) => $(id);

/**
 * An absent child leaves an empty text node, so that its siblings keep their places.
 * @type {(children: Child[]) => Node[]}
 */
const toNodes = (children) => children.flat().map((child) => (child instanceof Node ? child : new Text(child || "")));

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, unknown>} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (PROPERTIES.includes(name)) Reflect.set(element, name, value);
    else if (name === "style") setStyle(element, String(value));
    else if (name.startsWith("aria-") ? value != null : value != null && value !== false) {
      element.setAttribute(name, String(value));
    }
  }
  element.append(...toNodes(children));
  return element;
}

/**
 * The content security policy refuses style attributes, but allows this.
 * @type {(element: Element, css: string) => void}
 */
function setStyle(element, css) {
  if (element instanceof HTMLElement) element.style.cssText = css;
}

/**
 * @type {<K extends keyof HTMLElementTagNameMap>(
 *   tag: K, attributes?: Record<string, unknown>, ...children: Child[]) => HTMLElementTagNameMap[K]}
 */
export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Record<string, unknown>, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(node: Node | null) => string | null} */
const keyOf = (node) => (node instanceof Element ? node.getAttribute("data-key") : null);

/**
 * Makes `parent` hold `children` while keeping the elements that it has, and with them focus and a press in progress.
 * Elements are matched by `data-key`, or else by position.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, ...children) {
  const nodes = toNodes(children);
  const wanted = new Set(nodes.map(keyOf));
  const keyed = new Map();
  for (const old of [...parent.children]) {
    const key = keyOf(old);
    if (key && wanted.has(key)) keyed.set(key, old);
    else if (key) old.remove();
  }
  let cursor = parent.firstChild;
  for (const node of nodes) {
    const key = keyOf(node);
    const old = key ? keyed.get(key) : keyOf(cursor) ? null : cursor;
    if (old && old === cursor) cursor = old.nextSibling;
    else parent.insertBefore(old ?? node, cursor);
    if (old?.nodeName === node.nodeName) update(old, node);
    else old?.replaceWith(node);
  }
  while (cursor) {
    const next = cursor.nextSibling;
    cursor.remove();
    cursor = next;
  }
}

/** @type {(old: Node, fresh: Node) => void} */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") setStyle(old, value);
    else old.setAttribute(name, value);
  }
  for (const name of PROPERTIES) if (name in fresh) Reflect.set(old, name, Reflect.get(fresh, name));
  patch(old, [...fresh.childNodes]);
}

/**
 * Ignores the second click of a double click, which would land on whatever the first has put there.
 * @type {(run: () => unknown) => (event: MouseEvent) => unknown}
 */
export const singleClick = (run) => (event) => event.detail > 1 || run();

export const prefersStillness = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

/**
 * Whether this key belongs to an input method. Safari ends the composition first, and tells only by the key code.
 * @type {(event: KeyboardEvent) => boolean}
 */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;
