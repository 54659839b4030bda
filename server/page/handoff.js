// The four facts of a handoff. None implies the next, so each is shown by itself.

/** @import { Facts, Hop } from "./types.js" */
import { el } from "./dom.js";
import { conversationLink } from "./route.js";
import { ENDED } from "./types.js";
import { stateBadge } from "./words.js";

/** @type {[keyof Facts, string, string][]} */
const FACTS = [
  ["created", "Created", "Its Conversation and Run exist"],
  ["executed", "Executed", "Its model has taken a turn"],
  ["published", "Published", "Its answer is stored"],
  ["evidenceIdentified", "Evidence identified", "Its answer cites a result"],
];

/** @param {Facts} facts @param {string} state */
function factList(facts, state) {
  const no = ENDED.has(state) ? "No" : "Not yet";
  return el(
    "dl",
    { class: "facts" },
    FACTS.map(([fact, name, meaning]) =>
      el(
        "div",
        { "data-holds": String(facts[fact]), title: meaning },
        el("dt", {}, name),
        el("dd", {}, facts[fact] ? "Yes" : no),
      ),
    ),
  );
}

/** As the source sees it. @param {Hop} target */
export const handoffTo = (target) =>
  el(
    "section",
    { class: "card", "aria-label": `Handoff to ${target.agentId}` },
    el("header", {}, el("h3", {}, `Handoff to ${target.agentId}`), stateBadge(target.state)),
    factList(target.facts, target.state),
    el("a", { href: conversationLink(target.conversationId) }, `Open the Conversation with ${target.agentId}`),
  );

/** As the target sees it. @param {Hop} source @param {Facts} facts @param {string} state */
export const handoffFrom = (source, facts, state) =>
  el(
    "section",
    { class: "card", "aria-label": `Handoff from ${source.agentId}` },
    el("header", {}, el("h3", {}, `Handoff from ${source.agentId}`)),
    factList(facts, state),
    el("a", { href: conversationLink(source.conversationId) }, `Back to the Conversation with ${source.agentId}`),
  );
