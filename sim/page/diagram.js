// The sequence diagram. Only the rows in view exist as elements, so drawing costs the same for a run of any length.

import { el, styled } from "./dom.js";
import { Lanes } from "./lanes.js";
import { firstRow } from "./rows.js";
import { moment, visible, withoutFaults } from "./words.js";

/** @import { Row } from "./rows.js" */
/** @import { Entry, Shown, Timeline } from "./types.js" */

/** In pixels: a digit of the gutter, what is drawn beyond the view, and an arrow to an unknown lane. */
const DIGIT_WIDTH = 7;
const OVERSCAN = 300;
const STUB = 36;

export class Diagram {
  /** @type {Row[]} */
  rows = [];
  /** @type {Shown | undefined} */
  #selected;
  #timeline;
  #lanes;
  /** The width of the column of numbers and times. */
  #gutter;
  #head = el("div", { class: "head", "aria-hidden": "true" });
  #lines = el("div", { "aria-hidden": "true" });
  #drawn = el("div");
  #sheet = el("div", { class: "sheet" }, this.#lines, this.#drawn);
  element = el(
    "div",
    { class: "diagram", role: "listbox", "aria-label": "Events", tabindex: "0" },
    this.#head,
    this.#sheet,
  );

  /**
   * @param {Timeline} timeline
   * @param {(event: number) => void} pick
   */
  constructor(timeline, pick) {
    this.#timeline = timeline;
    this.#lanes = new Lanes(timeline);
    const { number = 0, at = 0 } = timeline.events.at(-1) ?? {};
    this.#gutter = DIGIT_WIDTH * `${number + timeline.offset}   ${moment(at)}`.length;
    styled(this.element, { "--gutter": this.#gutter });
    this.element.addEventListener("scroll", () => this.#draw());
    this.#sheet.addEventListener("click", ({ clientY }) => {
      const row = this.rows[this.#rowAt(clientY - this.#sheet.getBoundingClientRect().top)];
      if (row?.is === "event") pick(row.number);
    });
    new ResizeObserver(() => this.#fit()).observe(this.element);
  }

  /** How many pixels of rows are in view. */
  get room() {
    return this.element.clientHeight - this.#head.offsetHeight;
  }

  /** @param {Row[]} rows */
  lay(rows) {
    const last = rows.at(-1);
    this.rows = rows;
    styled(this.#sheet, { height: last ? last.top + last.height + 8 : 0 });
    this.#fit();
  }

  /** @param {Shown} event */
  select(event) {
    this.#selected = event;
    this.element.setAttribute("aria-activedescendant", `event-${event.number}`);
    this.#draw();
  }

  /**
   * Scrolls an event into view. One that is far away comes to the middle.
   * @param {number} number
   */
  reveal(number) {
    const row = this.rows[firstRow(this.rows, (it) => it.number >= number)];
    if (!row) return;
    const { scrollTop } = this.element;
    const nearest = Math.min(row.top, Math.max(scrollTop, row.top + row.height - this.room));
    this.element.scrollTop = Math.abs(nearest - scrollTop) > 2 * row.height ? row.top - this.room / 2 : nearest;
    const { scrollLeft, clientWidth } = this.element;
    const x = row.is === "event" ? this.#lanes.middle(row.event.from) : undefined;
    if (x && (x < scrollLeft || x > scrollLeft + clientWidth)) this.element.scrollLeft = x - clientWidth / 3;
    this.#draw();
  }

  /** @param {number} y */
  #rowAt(y) {
    return firstRow(this.rows, (row) => row.top + row.height > y);
  }

  #fit() {
    const lanes = this.#lanes;
    const { width, isCrowded } = lanes.fit(this.#gutter, this.element.clientWidth);
    const groups = [...Map.groupBy(lanes.all, (lane) => lane.group)].map(([group, members]) => {
      const label = /^p\d/.test(group) ? group : members[0]?.label === group ? "" : `${group}s`;
      return { label, isProcess: label === group, extent: lanes.extent(group) ?? {} };
    });
    const labels = lanes.all.map((lane) => {
      const overhang = isCrowded ? lane.width / 2 : 0;
      const place = { left: lane.left - overhang, width: lane.width + 2 * overhang };
      return styled(el("span", { title: lane.label }, visible(lane.label)), place);
    });
    this.element.classList.toggle("crowded", isCrowded);
    styled(this.#head, { width }).replaceChildren(
      ...groups.filter((it) => it.label).map((it) => styled(el("b", {}, it.label), it.extent)),
      ...labels,
    );
    styled(this.#sheet, { width });
    this.#lines.replaceChildren(
      ...groups.filter((it) => it.isProcess).map((it) => styled(el("div", { class: "process" }), it.extent)),
      ...lanes.all.map((it) => styled(el("div", { class: "lifeline" }), { left: it.left + Math.floor(it.width / 2) })),
    );
    this.#draw();
  }

  #draw() {
    const { scrollTop } = this.element;
    const rows = this.rows.slice(this.#rowAt(scrollTop - OVERSCAN), this.#rowAt(scrollTop + this.room + OVERSCAN) + 1);
    this.#drawn.replaceChildren(...this.#bands(rows), ...rows.map((row) => this.#row(row)));
  }

  /**
   * What was dead, frozen or down during these rows, and who owned the selected event's Run.
   * @param {Row[]} rows
   */
  #bands(rows) {
    const [first, last] = [rows[0], rows.at(-1)];
    if (!first || !last) return [];
    const y = (/** @type {number} */ number) => {
      const row = rows[firstRow(rows, (it) => it.number >= number)];
      return row ? row.top + (row.number === number ? row.height - 8 : 0) : last.top + last.height;
    };
    const stretch = (/** @type {number} */ from, /** @type {number} */ until) => ({
      top: y(from),
      height: y(until) - y(from),
    });
    const spells = this.#timeline.spells.flatMap(({ lanes, what, from, until }) => {
      const extent = from <= last.number && until >= first.number && this.#lanes.extent(lanes);
      // It takes in the row that begins it.
      const place = extent && { ...extent, ...stretch(from - 0.25, until) };
      if (!place || place.height === 0) return [];
      const band = el("div", { class: "spell", "aria-hidden": "true" }, el("span", {}, what));
      return styled(band, place);
    });
    const run = this.#timeline.runs[(this.#selected?.runs[0] ?? 0) - 1];
    const tenures = (run?.owners ?? []).flatMap(({ owner, from, until }) => {
      const left = this.#lanes.middle(`${owner}/run`);
      return left ? styled(el("div", { class: "tenure" }), { left, ...stretch(from, until ?? Infinity) }) : [];
    });
    return [...spells, ...tenures];
  }

  /** @param {Row} row */
  #row(row) {
    const { top, height } = row;
    if (row.is === "fold") return styled(el("div", { class: "row fold" }, el("span", {}, row.text)), { top, height });
    const { event } = row;
    const { violation, baseline, offset } = this.#timeline;
    const isReal = row.is === "event";
    const violates = isReal && event.number === violation?.event;
    const tags = [
      event === baseline?.instead[0] && withoutFaults(this.#timeline),
      violates && "violation",
      event.tone === "fault" && "fault",
      isReal && event.number === baseline?.parts_at && "first difference",
    ];
    const { left, shape } = this.#shape(event);
    const label = el(
      "span",
      { class: "label" },
      tags.flatMap((tag) => (tag ? [el("b", { class: "tag" }, tag), " "] : [])),
      visible(event.text),
    );
    const element = el(
      "div",
      {
        class: `row ${isReal ? event.tone : "instead"}${violates ? " violation" : ""}${event.from ? "" : " banner"}`,
        role: isReal ? "option" : "note",
        id: isReal && `event-${event.number}`,
        "aria-selected": isReal && String(event === this.#selected),
        title: visible(event.text),
      },
      el(
        "span",
        { class: "gutter" },
        el("span", {}, isReal && String(event.number + offset)),
        el("time", {}, moment(event.at)),
      ),
      styled(el("span", { class: "indent" }), { "flex-basis": left - this.#gutter }),
      label,
      shape,
    );
    return styled(element, { top, height });
  }

  /**
   * Its arrow or its mark, and where its label begins.
   * @param {Entry} event
   */
  #shape({ shape, from, to }) {
    const start = this.#lanes.middle(from);
    if (start === undefined) return { left: this.#gutter };
    if (shape === "mark") return { left: start + 6, shape: styled(el("i", { class: "mark" }), { left: start }) };
    const target = this.#lanes.middle(to);
    // A call that got no answer stops short.
    const end =
      target === undefined ? start + STUB : shape === "lost" ? Math.max(start + 12, target - STUB / 2) : target;
    const left = Math.min(start, end);
    const arrow = el("i", { class: `arrow ${shape} ${end < start ? "leftward" : "rightward"}` });
    return { left: left + 4, shape: styled(arrow, { left, width: Math.abs(end - start) }) };
  }
}
