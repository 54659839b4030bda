// The runtime's names, in words for the person who reads the page.

import { el } from "./dom.js";

/** @type {Record<string, string | undefined>} */
const STATES = {
  running: "Working",
  parked: "Waiting for you",
  "handed-off": "Handed off",
  published: "Published",
  refused: "Refused",
  cancelled: "Cancelled",
  failed: "Failed",
};

/** @type {Record<string, string | undefined>} */
const REASONS = {
  "not-declared": "It is outside what this agent may use.",
  "eligibility-ineligible": "You do not qualify for this agent.",
  "eligibility-pending": "Your eligibility has not been decided yet.",
  "eligibility-expired": "Your eligibility has run out.",
  "eligibility-unavailable": "Your eligibility could not be checked.",
  "personal-data": "It returns personal data, which your message denied.",
  "bad-arguments": "The arguments did not fit.",
  "not-a-reader": "The source does not let this agent read it.",
  "would-leak": "It would have carried data to a source that may not have it.",
  "wrong-target": "Your message named another agent.",
  "no-target": "This handoff needs you to choose its target when you send the message.",
  "context-too-wide": "It asked to share more than is allowed.",
  budget: "The turns, hops or calls that were allowed are used up.",
  "already-handed-off": "The case had been handed off already.",
  declined: "You declined the handoff.",
  "confirmation-expired": "It was not decided in time.",
  superseded: "A correction, or a change at the destination, overtook it.",
  temporary: "The message is temporary, so nothing is remembered.",
  "tool-error": "The supplier refused the call.",
  unavailable: "A service that it needs stayed down.",
  "outcome-unknown": "A write may or may not have taken effect.",
  cancelled: "You cancelled the case.",
  poisoned: "It was tried again and again without progress.",
  unverifiable: "What is stored about it does not add up.",
};

/** @type {Record<string, string | undefined>} */
const ITEMS = {
  message: "Message",
  publication: "Published answer",
  reply: "Answer to a question",
  package: "Handoff package",
  memory: "Memory record",
  attempt: "What was attempted",
  note: "The agent's note",
  task: "An expert's task",
  action: "An action and its result",
  stub: "An action without its result",
};

/** @param {string} state */
export const stateBadge = (state) => el("span", { class: "badge", "data-state": state }, STATES[state] ?? state);

/** @param {string} code */
export const reason = (code) => el("span", {}, REASONS[code], " ", el("code", {}, code));

/** @param {string} item */
export const itemKind = (item) => ITEMS[item.split(":")[0] ?? ""] ?? "Item";
