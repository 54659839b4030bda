// Which rows the diagram has, and where: the events that pass the filter, with folds for the time between them.

import { duration, plural } from "./words.js";

/** @import { Entry, Shown, Timeline } from "./types.js" */
/** @typedef {{ routine: boolean, case: number | null, text: string }} Filter */

/**
 * `number` orders it among the events. A row that is no event lies between two of them.
 * @typedef {{ top: number, height: number, number: number } & Content} Row
 * @typedef {{ is: "event", event: Shown } | { is: "instead", event: Entry } | { is: "fold", text: string }} Content
 */

const HEIGHTS = { event: 30, instead: 30, fold: 18 };
/** A gap of this many microseconds is folded. */
const IDLE = 1_000_000;

/**
 * @param {Timeline} timeline
 * @param {Filter} filter
 * @param {number} kept An event that is shown whatever the filter says.
 */
export function layRows(timeline, filter, kept) {
  const { events, baseline } = timeline;
  const passes = sieve(timeline, filter);
  /** @type {Row[]} */
  const rows = [];
  let [top, hidden, since] = [0, 0, events[0]?.at ?? 0];
  const add = (/** @type {number} */ number, /** @type {Content} */ content) => {
    rows.push({ top, height: HEIGHTS[content.is], number, ...content });
    top += HEIGHTS[content.is];
  };
  for (const event of events) {
    if (event.number !== kept && !passes(event)) {
      hidden += 1;
      continue;
    }
    if (event.number === baseline?.parts_at && !filter.text) {
      for (const other of baseline.instead) add(event.number - 0.5, { is: "instead", event: other });
    }
    if (event.at - since >= IDLE) {
      const gap = duration((event.at - since) / 1e6);
      add(event.number - 0.5, {
        is: "fold",
        text: hidden > 0 ? `${gap}, ${plural(hidden, "event")} hidden` : `${gap} idle`,
      });
    }
    add(event.number, { is: "event", event });
    [hidden, since] = [0, event.at];
  }
  return rows;
}

/**
 * The index of the first row that `isPast` holds for. It must hold for all later ones too.
 * @param {Row[]} rows
 * @param {(row: Row) => boolean} isPast
 */
export function firstRow(rows, isPast) {
  let [low, high] = [0, rows.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(/** @type {Row} */ (rows[middle]))) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * @param {Timeline} timeline
 * @param {Filter} filter
 * @returns {(event: Shown) => boolean}
 */
function sieve({ runs, story, violation, baseline }, filter) {
  const text = filter.text.toLowerCase();
  const marked = new Set([...story, violation?.event, baseline?.parts_at]);
  const isOfTheCase = (/** @type {Shown} */ event) =>
    event.runs.length === 0
      ? event.shape === "mark" && event.kind !== "step"
      : event.runs.some((run) => runs[run - 1]?.case === filter.case);
  if (text) return (event) => event.text.toLowerCase().includes(text);
  return (event) =>
    marked.has(event.number) ||
    ((filter.routine || event.tone !== "routine") && (filter.case === null || isOfTheCase(event)));
}
