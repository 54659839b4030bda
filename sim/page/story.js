// What went wrong, in plain words, above the diagram.

import { button, el, section } from "./dom.js";
import { glossary } from "./glossary.js";
import { eventAt, moment, visible, withoutFaults } from "./words.js";

/** @import { Baseline, Entry, Timeline } from "./types.js" */

/**
 * @param {Timeline} timeline
 * @param {(event: number) => void} show
 */
export function story(timeline, show) {
  const { violation, flaw, baseline } = timeline;
  const told = timeline.story.flatMap((number) => eventAt(timeline, number) ?? []);
  const steps = told.map((event) => {
    const label = event.number === violation?.event ? "violation" : event.tone === "fault" ? "fault" : undefined;
    return el(
      "li",
      { class: label },
      button(storyLine(event, label), () => show(event.number)),
    );
  });
  // What stands in quotes was written by a user or a model, and names nothing.
  const words = [violation?.message, violation?.rule, baseline && "case", ...told.flatMap((it) => [it.text, it.gloss])]
    .join(" ")
    .replaceAll(/"(?:[^"\\]|\\.)*"/g, "");
  return el(
    "div",
    { class: "story" },
    el(
      "div",
      { class: "headline" },
      el("h2", { class: "text" }, violation ? visible(violation.message) : "No invariant fails in this run"),
      el(
        "p",
        {},
        violation && [
          "That breaks the invariant ",
          el("b", { class: "bad" }, violation.invariant),
          `: ${violation.rule}. `,
        ],
        flaw && ["The bug ", el("b", {}, flaw[0]), ` was planted on purpose: ${flaw[1]}.`],
      ),
    ),
    steps.length > 0 && section("h3", violation ? "What happened" : "The first faults", el("ol", {}, steps)),
    el(
      "div",
      { class: "aside" },
      baseline && section("h3", withoutFaults(timeline), comparison(timeline, baseline, show)),
      violation && section("h3", "Names", glossary(timeline, words)),
    ),
  );
}

/**
 * @param {Entry} event
 * @param {string} [label]
 */
function storyLine({ at, text, gloss }, label) {
  return [
    el("time", {}, moment(at)),
    el(
      "span",
      {},
      label && el("b", { class: "tag" }, label),
      " ",
      visible(text),
      gloss && el("span", { class: "soft" }, ` — ${gloss}`),
    ),
  ];
}

/**
 * @param {Timeline} timeline
 * @param {Baseline} baseline
 * @param {(event: number) => void} show
 */
function comparison(timeline, { parts_at, instead: [other], violation, ending }, show) {
  const outcome = violation
    ? `That run fails ${violation[0]} even so: ${violation[1]}.`
    : `That run breaks no invariant${ending ? `, and the case ends up ${ending}` : ""}.`;
  if (parts_at === null) return el("p", {}, `No other event differs. ${visible(outcome)}`);
  const link = button(`event ${parts_at + timeline.offset}`, () => show(parts_at), { class: "link" });
  const here = eventAt(timeline, parts_at);
  let there = other ? timed(other) : "nothing more happens";
  if (here && timed(here) === there) there = "the same happens with other data";
  const difference = `${here ? `. In this one, ${timed(here)}` : ""}. In the other, ${there}.`;
  return el("p", {}, "The two runs part at ", link, visible(`${difference} ${outcome}`));
}

/** @param {Entry} event */
const timed = ({ at, text }) => `at ${moment(at)}, ${text}`;
