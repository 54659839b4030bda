// The names and terms that a story uses, explained for someone who has read no manual.

import { el } from "./dom.js";

/** @import { Timeline } from "./types.js" */

const NAMED_RUNS_LIMIT = 4;

/** @type {[term: string, pattern: RegExp, meaning: string][]} */
const TERMS = [
  ["lease", /\blease\b/, "a process's right to work on a Run. It runs out unless it is renewed"],
  ["epoch", /\bepoch\b/, "counts a Run's owners. Only the latest may write"],
  ["commit", /\bcommit/, "one atomic write to the store, the database that all processes share"],
  ["seal", /\bseals?\b/, "to store what the model proposed, before acting on it"],
  ["intend", /\bintends\b/, "to store that a write is about to be sent to a supplier"],
  ["key", /\bkey\b/, "lets a supplier recognise a write that is sent again"],
  ["grant", /\bgrant\b/, "what a Run may do. It is fixed when the Run is admitted"],
  ["case", /\bcase\b/, "the chain of Runs that one message starts"],
  ["handoff", /\bhand(off|ed-off)\b/, "one agent passes the user to another, whose Run is the target"],
  ["parked", /\bparked\b/, "waiting for the user, with no process at work on it"],
  ["Publication", /\bPublication\b/, "a Run's final answer"],
];

/**
 * @param {Timeline} timeline
 * @param {string} text
 */
export function glossary(timeline, text) {
  const named = (/** @type {RegExp} */ pattern) =>
    [...new Set(text.match(pattern))].toSorted((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const runs = named(/\br\d+\b/g)
    .slice(0, NAMED_RUNS_LIMIT)
    .flatMap((name) => {
      const run = timeline.runs[Number(name.slice(1)) - 1];
      return run ? [[name, `a Run: the work of the agent ${run.agent} on ${run.user}'s message ${run.message}`]] : [];
    });
  const entries = [
    ...runs,
    [named(/\bp\d+\b/g).join(", "), "processes of the runtime. A Run is owned by one at a time"],
    [named(/\bc\d+\b/g).join(", "), "a Conversation of one user with one agent"],
    ...TERMS.filter(([, pattern]) => pattern.test(text)).map(([term, , meaning]) => [term, meaning]),
  ];
  const pairs = entries
    .filter(([term]) => term)
    .flatMap(([term, meaning]) => [el("dt", {}, term), el("dd", {}, meaning)]);
  return el("dl", { class: "glossary" }, pairs);
}
