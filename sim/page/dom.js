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
 * @param {Child | Child[]} label
 * @param {() => unknown} press
 * @param {Record<string, string | boolean | undefined>} [attributes]
 */
export function button(label, press, attributes = {}) {
  const element = el("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", () => press());
  return element;
}

/** @param {Child[]} children */
export const note = (...children) => el("p", { class: "soft" }, children);

/**
 * A section that is named by its heading.
 * @param {"h2" | "h3" | "h4"} level
 * @param {string} title
 * @param {(Child | Child[])[]} children
 */
export function section(level, title, ...children) {
  return el("section", { "aria-label": title }, el(level, {}, title), ...children);
}

/**
 * A disclosure whose content is made when it is first opened.
 * @param {string} label
 * @param {() => Node} make
 */
export function disclosure(label, make) {
  const element = el("details", {}, el("summary", {}, label));
  element.addEventListener("toggle", () => element.append(make()), { once: true });
  return element;
}

/**
 * The content security policy forbids the `style` attribute, and allows this. A number is in pixels.
 * @template {HTMLElement} Styled
 * @param {Styled} element
 * @param {Record<string, number | string>} styles
 */
export function styled(element, styles) {
  for (const [name, value] of Object.entries(styles)) {
    element.style.setProperty(name, typeof value === "number" ? `${value}px` : value);
  }
  return element;
}
