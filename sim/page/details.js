// All that is known about the selected event.

import { button, disclosure, el, note, section } from "./dom.js";
import { lengthOf, placesIn, tree, valueAt } from "./values.js";
import { figure, moment, plural, visible } from "./words.js";

/** @import { Commit, Input, List, Shown, Timeline } from "./types.js" */

/** More items than this are shown on request. So many Runs have their grant shown: a handoff has two. */
const OPEN_ITEMS_LIMIT = 20;
const GRANTS_LIMIT = 2;

/**
 * @param {Timeline} timeline
 * @param {Shown} event
 * @param {(event: number) => void} show
 */
export function details(timeline, event, show) {
  const { violation, offset } = timeline;
  const input = timeline.inputs[event.input ?? -1];
  const link = (/** @type {number} */ number) =>
    button(`event ${number + offset}`, () => show(number), { class: "link" });
  return el(
    "div",
    {},
    el("h3", {}, `Event ${event.number + offset}, at ${moment(event.at)}`),
    el("p", { class: "text" }, visible(event.text)),
    event.gloss && note(event.gloss),
    violation?.event === event.number &&
      el("p", { class: "bad text" }, visible(`${violation.invariant}: ${violation.message}`)),
    event.commit && commitSections(timeline, event.commit),
    event.payload !== undefined && section("h4", "Content", tree(valueAt(timeline, event.payload))),
    input && inputSections(timeline, input, input.event !== event.number && link(input.event)),
    event.runs.slice(0, GRANTS_LIMIT).flatMap((run) => runSections(timeline, run, event.number, link)),
  );
}

/**
 * @param {Timeline} timeline
 * @param {Commit} commit
 */
function commitSections(timeline, { stored, refusal, guards, rows }) {
  const items = rows.map(([place, was]) => {
    const { row, ...fields } = valueAt(timeline, place);
    return el("li", {}, el("b", {}, String(row)), tree({ ...fields, was: stored ? was : null }));
  });
  const why = refusal ? `None: the commit was refused as ${refusal}.` : "None: the store had taken this commit before.";
  const checks = guards.map((guard) => el("li", {}, guard));
  return [
    section("h4", "Rows that changed", !stored && el("p", {}, `${why} It has:`), el("ul", { class: "items" }, items)),
    section("h4", "What the store was to check", checks.length > 0 ? el("ul", {}, checks) : el("p", {}, "Nothing.")),
  ];
}

/**
 * @param {Timeline} timeline
 * @param {Input} input
 * @param {Node | false} sent
 */
function inputSections(timeline, input, sent) {
  const receipt = `${plural(lengthOf(input.included ?? input.items), "item")} in ${figure(input.tokens)} tokens.`;
  const isWhole = input.left_out.length === 0 && !input.older_left_out;
  return [
    section(
      "h4",
      "Model input",
      sent && note("Sent at ", sent, "."),
      tree(valueAt(timeline, input.head)),
      itemList(timeline, input.items),
    ),
    section(
      "h4",
      "Receipt",
      el("p", {}, receipt, isWhole && " Nothing was left out."),
      input.included && [
        el("p", { class: "bad" }, "It lists other items than the input has:"),
        ...itemList(timeline, input.included),
      ],
      input.left_out.length > 0 && [el("p", {}, "Left out:"), ...itemList(timeline, input.left_out)],
      input.older_left_out && el("p", {}, "All older items were left out too."),
    ),
  ];
}

/**
 * @param {Timeline} timeline
 * @param {List} list
 */
function itemList(timeline, list) {
  const item = (/** @type {number} */ place) => {
    const { id, content } = valueAt(timeline, place);
    const name = Object.entries(id ?? {})
      .flat()
      .join(" ");
    // The name already says what kind of content it is.
    const inner = typeof content === "object" ? Object.values(content ?? {})[0] : content;
    return el("li", {}, el("b", {}, name), inner !== undefined && el("div", {}, tree(inner)));
  };
  const shown = (/** @type {number[]} */ places) => el("ul", { class: "items" }, places.map(item));
  const places = placesIn(timeline, list);
  const older = places.splice(0, places.length - OPEN_ITEMS_LIMIT);
  return [older.length > 0 && disclosure(plural(older.length, "older item"), () => shown(older)), shown(places)];
}

/**
 * @param {Timeline} timeline
 * @param {number} number The Run's.
 * @param {number} event
 * @param {(event: number) => Node} link
 */
function runSections(timeline, number, event, link) {
  const { grant, owners = [] } = timeline.runs[number - 1] ?? {};
  const epochs = owners
    .filter((it) => it.from <= event)
    .map(({ owner, epoch, from, until }) =>
      el(
        "li",
        {},
        `epoch ${epoch}: ${owner}, from `,
        link(from),
        until !== null && until <= event && [" to ", link(until)],
      ),
    );
  const terms = grant && [
    tree({ ...valueAt(timeline, grant.terms), tools: Object.keys(valueAt(timeline, grant.manifest).tools ?? {}) }),
    disclosure("The whole manifest", () => tree(valueAt(timeline, grant.manifest))),
  ];
  return [
    section("h4", `Grant of r${number}`, terms ?? el("p", {}, "None: it was not admitted.")),
    epochs.length > 0 && section("h4", `Owners of r${number}`, el("ul", {}, epochs)),
  ];
}
