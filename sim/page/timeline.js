// One run: its story, its diagram, the selected event, and the controls that move among them.

import { details } from "./details.js";
import { Diagram } from "./diagram.js";
import { button, el } from "./dom.js";
import { firstRow, layRows } from "./rows.js";
import { story } from "./story.js";
import { eventAt, figure, plural } from "./words.js";

/** @import { Filter } from "./rows.js" */
/** @import { Timeline } from "./types.js" */

const KEYS = "Keys: ↑ ↓ move, f fault, d difference, v violation, / find";
const LEGEND = {
  "arrow rightward": "call",
  "arrow reply rightward": "reply, as it is given",
  "arrow lost": "no answer",
  tenure: "owns the selected event's Run",
  spell: "dead, frozen or down",
};
/** About as many rows as a view holds. */
const PAGE = 15;

export class TimelineView {
  element;
  #timeline;
  #diagram;
  #selected = 0;
  #onSelect;
  #faults;
  #panel = el("aside", { class: "details", "aria-label": "Selected event", tabindex: "0" });
  #count = el("span", { class: "soft", role: "status" });
  #find = el("input", { type: "search", placeholder: "Find text or a number", "aria-label": "Find" });
  #routine = el("input", { type: "checkbox" });
  #oneCase = el("input", { type: "checkbox" });
  /** @type {Filter} */
  #filter = { routine: true, case: null, text: "" };

  /**
   * @param {Timeline} timeline
   * @param {(event: number) => void} onSelect
   */
  constructor(timeline, onSelect) {
    this.#timeline = timeline;
    this.#onSelect = onSelect;
    this.#faults = timeline.events.filter((it) => it.tone === "fault").map((it) => it.number);
    this.#diagram = new Diagram(timeline, (number) => this.#select(number));
    this.#routine.checked = !timeline.violation;
    for (const input of [this.#find, this.#routine, this.#oneCase])
      input.addEventListener("input", () => this.#refilter());
    this.#find.addEventListener("keydown", (event) => event.key === "Enter" && this.#found());
    this.#diagram.element.addEventListener("keydown", (event) => this.#press(event));
    const panes = el("div", { class: "panes" }, this.#diagram.element, this.#panel);
    const told = story(timeline, (number) => this.#jump(number));
    const signs = Object.entries(LEGEND).map(([sign, meaning]) => el("span", {}, el("i", { class: sign }), meaning));
    const legend = el("p", { class: "legend" }, signs, el("span", { class: "keys" }, KEYS));
    this.element = el("div", { class: "timeline" }, told, this.#toolbar(told), panes, legend);
  }

  /**
   * Once it is in the document. It opens at the given event, or else at the violation, with what led to it above.
   * @param {number} [number]
   */
  open(number) {
    const { violation, events } = this.#timeline;
    const wanted = eventAt(this.#timeline, number ?? violation?.event ?? 0);
    this.#selected = (wanted ?? events.at(violation ? -1 : 0))?.number ?? 0;
    this.#refilter();
    this.#select(this.#selected, false);
    // A long story scrolls, and its end matters most.
    if (violation) this.element.querySelector(".story ol")?.scrollTo(0, Number.MAX_SAFE_INTEGER);
  }

  /** @param {HTMLElement} told */
  #toolbar(told) {
    const { violation, baseline, events } = this.#timeline;
    const omitted = (events[0]?.number ?? 1) - 1;
    const partsAt = baseline?.parts_at;
    const fold = button("Hide the story", () => {
      fold.textContent = told.toggleAttribute("hidden") ? "Show the story" : "Hide the story";
    });
    return el(
      "div",
      { class: "toolbar" },
      this.#faults.length > 0 && button("Next fault", () => this.#jump(this.#nextFault(1))),
      !!partsAt && button("First difference", () => this.#jump(partsAt)),
      violation && button("Violation", () => this.#jump(violation.event)),
      this.#find,
      el("label", {}, this.#routine, "Reads and renewals"),
      el("label", { title: "The case of the selected event" }, this.#oneCase, "One case"),
      this.#count,
      omitted > 0 && el("span", { class: "warn" }, `The first ${figure(omitted)} are left out.`),
      fold,
    );
  }

  #refilter() {
    const run = this.#timeline.runs[(eventAt(this.#timeline, this.#selected)?.runs[0] ?? 0) - 1];
    this.#filter = {
      routine: this.#routine.checked,
      case: this.#oneCase.checked ? (this.#filter.case ?? run?.case ?? null) : null,
      text: this.#soughtNumber() === undefined ? this.#find.value.trim() : "",
    };
    const rows = layRows(this.#timeline, this.#filter, this.#filter.text ? 0 : this.#selected);
    const shown = rows.reduce((sum, row) => sum + Number(row.is === "event"), 0);
    this.#count.textContent = `${figure(shown)} of ${plural(this.#timeline.events.length, "event")}`;
    this.#diagram.lay(rows);
    this.#diagram.reveal(this.#selected);
  }

  #soughtNumber() {
    const text = this.#find.value.trim();
    return /^\d+$/.test(text) ? Number(text) - this.#timeline.offset : undefined;
  }

  /** Goes to the event with that number, or to the next that has that text. */
  #found() {
    const first = this.#diagram.rows.find((row) => row.is === "event");
    this.#jump(this.#soughtNumber() ?? this.#neighbour(1) ?? first?.number);
  }

  /**
   * @param {number | null | undefined} number
   * @param {boolean} [byUser]
   */
  #select(number, byUser = true) {
    const event = eventAt(this.#timeline, number ?? 0);
    if (!event) return;
    this.#selected = event.number;
    const { rows } = this.#diagram;
    if (rows[firstRow(rows, (row) => row.number >= event.number)]?.number !== event.number) {
      this.#find.value = "";
      this.#refilter();
    }
    this.#oneCase.disabled = !this.#oneCase.checked && event.runs.length === 0;
    this.#diagram.select(event);
    this.#diagram.reveal(event.number);
    this.#panel.replaceChildren(details(this.#timeline, event, (other) => this.#jump(other)));
    this.#panel.scrollTop = 0;
    if (byUser) this.#onSelect(event.number);
  }

  /**
   * From outside the diagram, which then has the keyboard.
   * @param {number | undefined} number
   */
  #jump(number) {
    this.#select(number);
    this.#diagram.element.focus({ preventScroll: true });
    this.#diagram.element.scrollIntoView({ block: "nearest" });
  }

  /**
   * The event that is so many shown events away, or as far as there are any.
   * @param {number} distance
   */
  #neighbour(distance) {
    const { rows } = this.#diagram;
    const step = Math.sign(distance);
    const past = firstRow(rows, (row) => (step > 0 ? row.number > this.#selected : row.number >= this.#selected));
    let found;
    for (let [index, left] = [step > 0 ? past : past - 1, Math.abs(distance)]; left > 0 && rows[index]; index += step) {
      if (rows[index]?.is === "event") [found, left] = [rows[index]?.number, left - 1];
    }
    return found;
  }

  /** @param {1 | -1} direction It goes round at either end. */
  #nextFault(direction) {
    const faults = direction > 0 ? this.#faults : this.#faults.toReversed();
    return faults.find((number) => (number - this.#selected) * direction > 0) ?? faults[0];
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    /** @type {Record<string, () => number | null | undefined | void>} */
    const moves = {
      ArrowDown: () => this.#neighbour(1),
      ArrowUp: () => this.#neighbour(-1),
      PageDown: () => this.#neighbour(PAGE),
      PageUp: () => this.#neighbour(-PAGE),
      End: () => this.#neighbour(Infinity),
      Home: () => this.#neighbour(-Infinity),
      f: () => this.#nextFault(1),
      F: () => this.#nextFault(-1),
      d: () => this.#timeline.baseline?.parts_at,
      v: () => this.#timeline.violation?.event,
      "/": () => this.#find.select(),
    };
    const move = moves[event.key];
    if (!move || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.#select(move() ?? null);
  }
}
