// A run's shared values, and how any of them is shown.

import { el } from "./dom.js";
import { visible } from "./words.js";

/** @import { Json, List, Timeline } from "./types.js" */

/** The fields that say whose a value is. They come first, and the others by name. */
const LEADING = ["run", "action", "turn", "user", "speaker", "agent", "operator", "domain", "tool", "text"];

/** @param {string} name */
const rankOf = (name) => (LEADING.includes(name) ? LEADING.indexOf(name) : LEADING.length);

/**
 * @param {Timeline} timeline
 * @param {number} place
 * @returns {{ [key: string]: Json }}
 */
export const valueAt = (timeline, place) => JSON.parse(timeline.values[place] ?? "{}");

/** @param {List} list */
export const lengthOf = (list) => list.reduce((sum, [, length]) => sum + length, 0);

/**
 * The places of a list's values, in order.
 * @param {Timeline} timeline
 * @param {List} list
 */
export function placesIn(timeline, list) {
  return list.flatMap(([last, length]) => {
    const places = [];
    for (let place = last; places.length < length; place = timeline.before[place] ?? place) places.push(place);
    return places.toReversed();
  });
}

/**
 * Fields that hold nothing are left out, and a field with one field inside shares its line.
 * @param {Json | undefined} value
 * @param {boolean} [isVerbatim] Inside a call's arguments, where all that a model wrote is shown.
 * @returns {Node}
 */
export function tree(value, isVerbatim = false) {
  if (typeof value === "string") return el("span", { class: "text" }, visible(value) || '""');
  if (typeof value !== "object" || value === null || Object.keys(value).length === 0) {
    return el("span", {}, JSON.stringify(value));
  }
  if (Array.isArray(value)) {
    const items = value.map((item) => el("li", {}, tree(item, isVerbatim)));
    return el("ul", { class: value.some(isNested) ? "tree" : "tree flat" }, items);
  }
  const fields = (/** @type {{ [key: string]: Json }} */ object) =>
    Object.entries(object)
      .filter(([, it]) => isVerbatim || !holdsNothing(it))
      .toSorted(([a], [b]) => rankOf(a) - rankOf(b));
  const rows = fields(value).map(([name, field]) => {
    let [path, inner] = [name, field];
    while (isNested(inner) && !Array.isArray(inner) && !path.endsWith("arguments")) {
      const [only, other] = fields(inner);
      if (!only || other) break;
      [path, inner] = [`${path}.${only[0]}`, only[1]];
    }
    const isBlock = Array.isArray(inner) ? inner.some(isNested) : isNested(inner);
    const shown = tree(inner, isVerbatim || path.endsWith("arguments"));
    return el("div", { class: isBlock && "block" }, el("dt", {}, visible(path)), el("dd", {}, shown));
  });
  return el("dl", { class: "tree" }, rows);
}

/**
 * @param {Json} value
 * @returns {value is Json[] | { [key: string]: Json }}
 */
function isNested(value) {
  return typeof value === "object" && value !== null;
}

/**
 * @param {Json} value
 * @returns {boolean}
 */
function holdsNothing(value) {
  return (
    value === null ||
    value === false ||
    (isNested(value) && !Array.isArray(value) && Object.values(value).every(holdsNothing))
  );
}
