// The summary's charts. Each is a table, so its figures can be read out and copied.

import { el, note, styled } from "./dom.js";
import { duration, figure, plural } from "./words.js";

/** @import { Recovery } from "./types.js" */

/**
 * @param {[label: string, count: number, meaning?: string][]} bars
 * @param {(count: number) => number} [scale]
 */
function barChart(bars, scale = (count) => count) {
  const longest = Math.max(...bars.map(([, count]) => scale(count)));
  const rows = bars.map(([label, count, meaning]) => {
    const bar = count > 0 && styled(el("div", { class: "bar" }), { width: `${(100 * scale(count)) / longest}%` });
    const cells = [el("th", { scope: "row" }, label), el("td", { class: "figure" }, figure(count)), el("td", {}, bar)];
    return el("tr", { title: meaning }, cells);
  });
  return el("table", { class: "chart" }, el("tbody", {}, rows));
}

/**
 * Most first, and then the names that never came up.
 * @param {Record<string, number>} counts
 * @param {{ meanings?: Record<string, string>, never?: string, scale?: (count: number) => number }} [options]
 */
export function countChart(counts, { meanings = {}, never, scale } = {}) {
  const counted = Object.entries(counts).toSorted(([, a], [, b]) => b - a);
  if (counted.length === 0) return [el("p", {}, "None.")];
  const missing = Object.keys(meanings).filter((name) => !(name in counts));
  return [
    barChart(
      counted.map(([name, count]) => [name, count, meanings[name]]),
      scale,
    ),
    missing.length > 0 && note(`${never}: ${missing.join(", ")}.`),
  ];
}

/** @param {Recovery} recovery */
export function recoveryChart({ count, total_micros, buckets }) {
  if (count === 0) return [el("p", {}, "No Run was taken over.")];
  /** @type {[string, number][]} */
  const bars = buckets.map((bucket, index) => {
    const [from, upTo] = [buckets[index - 1]?.up_to_seconds ?? 0, bucket.up_to_seconds];
    return [upTo === null ? `over ${from} s` : `${from} to ${upTo} s`, bucket.count];
  });
  const mean = duration(total_micros / count / 1e6);
  return [barChart(bars), note(`${plural(count, "takeover")}, with a mean of ${mean}.`)];
}
