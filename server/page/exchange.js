// One message and all that came of it.

/** @import { Interaction, Message, Denial } from "./types.js" */
/** @import { Part, Parts } from "./dom.js" */
/** @import { TextOf } from "./items.js" */
/** @import { Tracker } from "./tracker.js" */
import { call } from "./api.js";
import { button, el, prose, warning } from "./dom.js";
import { handoffFrom, handoffTo } from "./handoff.js";
import { confirmationCard, questionCard } from "./interaction.js";
import { receiptList } from "./items.js";
import { publicationCard } from "./publication.js";
import { reason, stateBadge } from "./words.js";

/**
 * @param {Tracker} tracker
 * @param {TextOf} textOf
 * @param {(runId: string, text: string) => void} correct
 * @returns {Part}
 */
export function exchangePart(tracker, textOf, correct) {
  const { run, outcome } = tracker;
  const { message, publication, state, reason: why } = outcome;
  const { source, target, interactions = [], denials = [], receipts = [] } = run ?? {};
  return {
    key: tracker.id,
    draw: () => el("article", { class: "exchange" }),
    parts: [
      { key: "message", data: message, draw: () => messageBubble(message) },
      run &&
        source && {
          key: "source",
          data: [run.facts, run.state],
          draw: () => handoffFrom(source, run.facts, run.state),
        },
      ...interactions.map((interaction) => interactionPart(tracker, interaction, textOf)),
      denials.length > 0 && { key: "denials", data: denials, draw: () => denialList(denials) },
      target && { key: "target", data: target, draw: () => handoffTo(target) },
      publication && { key: "publication", data: publication, draw: () => publicationCard(publication) },
      !!why && state !== "cancelled" && { key: "reason", draw: () => el("p", { class: "notice bad" }, reason(why)) },
      ...notices(tracker),
      {
        key: "footer",
        draw: () => el("footer"),
        parts: [{ key: "state", data: state, draw: () => stateBadge(state) }, ...controls(tracker, correct)],
      },
      receipts.length > 0 && { key: "receipts", data: receipts, draw: () => receiptList(receipts) },
    ],
  };
}

/** @param {Message} message */
const messageBubble = ({ content, deleted, applicationDerived }) =>
  el(
    "div",
    { class: "message" },
    applicationDerived && el("p", { class: "fine" }, "Your request, carried here by the handoff"),
    deleted ? el("p", { class: "erased" }, "This message was deleted.") : prose(content),
  );

/** @param {Denial[]} denials */
const denialList = (denials) =>
  el(
    "ul",
    { class: "notice denials", "aria-label": "Denials" },
    denials.map((it) => el("li", {}, el("strong", {}, it.name), ": ", reason(it.reason))),
  );

/** @param {Tracker} tracker @param {Interaction} asked @param {TextOf} textOf @returns {Part} */
function interactionPart(tracker, asked, textOf) {
  const interaction = { ...asked, open: asked.open && tracker.unfinished?.runId === tracker.id };
  const { id, binds } = interaction;
  const { message } = tracker.outcome;
  /** @type {import("./interaction.js").Respond} */
  const respond = (response) =>
    tracker.act(
      binds ? "Your decision" : "Your answer",
      () => call("POST", `interactions/${id}/response`, response),
      () => !!tracker.run?.interactions.some((it) => it.id === id && !it.open),
    );
  if (!binds) return { key: id, data: interaction, draw: () => questionCard(interaction, respond) };
  const data = [interaction, message, binds.references.map((item) => ({ text: textOf(item) }))];
  return { key: id, data, draw: () => confirmationCard(interaction, binds, message, textOf, respond) };
}

/** @param {Tracker} tracker @returns {Parts} */
function notices({ action, refusal, isOutOfTouch, lacksDetails }) {
  return [
    isOutOfTouch && {
      key: "link",
      draw: () => warning("The connection was lost, so the outcome is not known yet. This is the last state seen."),
    },
    lacksDetails && { key: "details", draw: () => el("p", { class: "fine" }, "Details have not loaded yet.") },
    action && {
      key: "action",
      data: [action.name, action.state],
      draw: () =>
        action.state === "sending"
          ? el("p", { class: "fine" }, "Sending…")
          : warning(`${action.name} is not confirmed, and may or may not have arrived. Sending it again…`),
    },
    !!refusal && {
      key: "refusal",
      data: refusal,
      draw: () => el("p", { class: "notice bad", role: "alert" }, refusal),
    },
  ];
}

/** @param {Tracker} tracker @param {(runId: string, text: string) => void} correct @returns {Parts} */
function controls(tracker, correct) {
  const { id, outcome } = tracker;
  const { message, publication } = outcome;
  const cancel = () =>
    tracker.act(
      "Cancelling",
      () => call("POST", `runs/${id}/cancel`),
      () => !tracker.unfinished,
    );
  /** @param {"message" | "publication"} what @param {string} question */
  const erase = (what, question) =>
    confirm(question) &&
    tracker.act(
      "Deleting",
      () => call("DELETE", `runs/${id}/${what}`),
      () => !!tracker.outcome[what]?.deleted,
    );
  return [
    tracker.unfinished && control("Cancel", cancel),
    !message.deleted && !message.applicationDerived && control("Correct", () => correct(id, message.content)),
    !message.deleted &&
      control("Delete message", () =>
        erase("message", "Delete this message? It is erased wherever it was handed off, and unfinished work stops."),
      ),
    publication &&
      !publication.deleted &&
      control("Delete answer", () => erase("publication", "Delete this answer? Its text is erased for good.")),
  ];
}

/** @param {string} label @param {() => unknown} press @returns {Part} */
const control = (label, press) => ({ key: label, draw: () => button(label, press, { class: "quiet" }) });
