// The only place that makes elements. A string becomes a text node, so nothing is ever parsed as markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | undefined>} [attributes]
 * @param {(Child | Child[])[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * @param {string} label
 * @param {() => unknown} press
 * @param {Record<string, string | boolean | undefined>} [attributes]
 */
export function button(label, press, attributes = {}) {
  const element = el("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", () => press());
  return element;
}

/**
 * A form that never navigates. Enter in its text area submits it, and Shift+Enter breaks the line.
 * @param {Record<string, string>} attributes
 * @param {() => unknown} submit
 * @param {Child[]} children
 */
export function form(attributes, submit, ...children) {
  const element = el("form", attributes, children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    if (!(event.target instanceof HTMLTextAreaElement)) return;
    event.preventDefault();
    element.requestSubmit();
  });
  return element;
}

/** Text of a user, a model or a supplier, with its own line breaks and direction. @param {string} content */
export const prose = (content) => el("p", { class: "prose", dir: "auto" }, content);

/** @param {(Child | Child[])[]} children */
export const warning = (...children) => el("div", { class: "notice warning", role: "alert" }, ...children);

/** @param {string} at RFC 3339 @param {"short" | "long"} [timeStyle] */
export const time = (at, timeStyle = "short") =>
  el("time", { datetime: at }, new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle }));

/**
 * A child that is drawn again only when its `data` differs.
 * @typedef {{ key: string, data?: unknown, draw: () => HTMLElement, parts?: Parts }} Part
 * @typedef {(Part | false | null | undefined)[]} Parts
 */

/** @type {WeakMap<Element, { key: string, data: string }>} */
const drawn = new WeakMap();

/**
 * Makes `parts` the children of `parent`. What has not changed is not touched, and so keeps its focus, its selection
 * and whatever was typed into it.
 * @param {HTMLElement} parent
 * @param {Parts} parts
 */
export function sync(parent, parts) {
  const hadFocus = parent.contains(document.activeElement);
  const before = new Map([...parent.children].map((child) => [drawn.get(child)?.key, child]));
  const after = parts.flatMap((part) => (part ? [{ part, element: reuse(part, before.get(part.key)) }] : []));
  const kept = new Set(/** @type {Element[]} */ (after.map(({ element }) => element)));
  for (const child of before.values()) if (!kept.has(child)) child.remove();
  after.forEach(({ part, element }, index) => {
    if (parent.children[index] !== element) parent.insertBefore(element, parent.children[index] ?? null);
    if (part.parts) sync(element, part.parts);
  });
  if (hadFocus && !parent.contains(document.activeElement)) {
    // The control that had the focus is gone. The keyboard goes on from here, and not from the top of the page.
    parent.tabIndex = -1;
    parent.focus({ preventScroll: true });
  }
}

/** @param {Part} part @param {Element | undefined} old */
function reuse(part, old) {
  const data = JSON.stringify(part.data ?? null);
  if (old instanceof HTMLElement && drawn.get(old)?.data === data) return old;
  const element = part.draw();
  drawn.set(element, { key: part.key, data });
  if (old instanceof HTMLDetailsElement && element instanceof HTMLDetailsElement) element.open = old.open;
  return element;
}
