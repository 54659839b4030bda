// The columns of the diagram. An event names its lanes as `group` or `group/name`.

import { capital } from "./words.js";

/** @import { Timeline } from "./types.js" */
/** @typedef {{ key: string, group: string, label: string, needs: number, left: number, width: number }} Lane */

/** With more users or suppliers than this, the last lane holds all the others. */
const NAMED_LANES_LIMIT = 4;
const ACTORS = ["process", "conversation", "run", "host", "recovery"];
const LETTER_WIDTH = 6.4;
const LANE_WIDTHS = { least: 42, supplier: 76, padding: 8, most: 130 };

/** @param {string} key */
const groupOf = (key) => key.split("/", 1)[0] ?? key;

/** @param {string} key */
const nameOf = (key) => key.slice(key.indexOf("/") + 1);

/** Only the lanes that a run uses. */
export class Lanes {
  /** @type {Lane[]} */
  all = [];
  /** @type {Map<string, Lane>} */
  #byKey = new Map();

  /** @param {Timeline} timeline */
  constructor({ events, baseline, violation }) {
    // Those of the story come first, so that they are not among the others.
    const atFault = violation
      ? events.filter((it) => it.runs.includes(violation.case ?? 0)).concat(events.slice(-1))
      : [];
    const used = new Set(
      [...atFault, ...events, ...(baseline?.instead ?? [])].flatMap((it) => [it.from ?? "", it.to ?? ""]),
    );
    const groups = Map.groupBy(used, groupOf);
    this.#addNamed("user", groups.get("user") ?? []);
    const processes = [...groups.keys()].filter((group) => /^p\d+$/.test(group));
    for (const process of processes.toSorted((a, b) => Number(a.slice(1)) - Number(b.slice(1)))) {
      for (const actor of ACTORS.filter((it) => used.has(`${process}/${it}`))) {
        this.#add([`${process}/${actor}`], process, actor === "process" ? actor : capital(actor));
      }
    }
    for (const key of ["store", "model", "eligibility"].filter((it) => used.has(it))) this.#add([key], key, key);
    this.#addNamed("supplier", groups.get("supplier") ?? []);
  }

  /**
   * Spreads the lanes over the room that there is. Crowded lanes are narrower than their labels, which take turns on
   * two lines.
   * @param {number} left
   * @param {number} right
   */
  fit(left, right) {
    const [room, needed] = [right - left, this.all.reduce((sum, lane) => sum + lane.needs, 0)];
    const isCrowded = needed > room;
    let edge = left;
    for (const lane of this.all) {
      const width = isCrowded
        ? Math.max(LANE_WIDTHS.least, room / this.all.length)
        : lane.needs + (room - needed) / this.all.length;
      [lane.left, lane.width] = [edge, Math.floor(width)];
      edge += lane.width;
    }
    return { width: Math.max(edge, right), isCrowded };
  }

  /** @param {string | undefined} key */
  middle(key) {
    const lane = this.#byKey.get(key ?? "");
    return lane && lane.left + Math.floor(lane.width / 2);
  }

  /**
   * The edges of a group, or of a lane that is not shared.
   * @param {string} key
   */
  extent(key) {
    const lanes = this.all.filter((lane) => lane.key === key || lane.group === key);
    const [first, last] = [lanes[0], lanes.at(-1)];
    return first && last && { left: first.left, width: last.left + last.width - first.left };
  }

  /**
   * @param {string} group
   * @param {string[]} keys
   */
  #addNamed(group, keys) {
    const others = keys.length > NAMED_LANES_LIMIT ? keys.slice(NAMED_LANES_LIMIT - 1) : [];
    for (const key of keys.slice(0, keys.length - others.length)) this.#add([key], group, nameOf(key));
    if (others.length > 0) this.#add(others, group, `${others.length} others`);
  }

  /**
   * @param {string[]} keys
   * @param {string} group
   * @param {string} label
   */
  #add(keys, group, label) {
    const { least, supplier, padding, most } = LANE_WIDTHS;
    const needs = Math.min(
      most,
      Math.max(group === "supplier" ? supplier : least, label.length * LETTER_WIDTH + padding),
    );
    const lane = { key: (keys.length === 1 && keys[0]) || "", group, label, needs, left: 0, width: 0 };
    this.all.push(lane);
    for (const key of keys) this.#byKey.set(key, lane);
  }
}
