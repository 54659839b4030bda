// Numbers, times and names, as the page writes them.

/** @import { Timeline } from "./types.js" */

const grouping = new Intl.NumberFormat("en");

/** @type {[unit: string, seconds: number, least: number][]} */
const UNITS = [
  ["days", 86_400, 2],
  ["h", 3600, 2],
  ["min", 60, 2],
];

/** @param {number} number */
export const figure = (number) => grouping.format(number);

/**
 * @param {number} count
 * @param {string} noun
 */
export const plural = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * As a trace has it.
 * @param {number} micros
 */
export const moment = (micros) => `${(Math.floor(micros / 1000) / 1000).toFixed(3)}s`;

/** @param {number} seconds */
export function duration(seconds) {
  const [unit, size] = UNITS.find(([, length, least]) => seconds >= length * least) ?? ["s", 1];
  return `${figure(Number((seconds / size).toFixed(seconds < 1 ? 3 : 1)))} ${unit}`;
}

/**
 * Control characters, and those that reorder text, would otherwise hide or forge what stands around them.
 * @param {string} text
 */
export function visible(text) {
  const hidden = /(?![\n\t])[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;
  return text.replace(hidden, (letter) => `\\u{${letter.charCodeAt(0).toString(16)}}`);
}

/** @param {Timeline} timeline */
export const withoutFaults = (timeline) => `Without the fault${timeline.baseline?.faults === 1 ? "" : "s"}`;

/**
 * `undefined` for an event that a very long run did not keep.
 * @param {Timeline} timeline
 * @param {number} number
 */
export const eventAt = ({ events }, number) => events[number - (events[0]?.number ?? 0)];
