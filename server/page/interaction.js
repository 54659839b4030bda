// Questions and confirmations, and their receipts.

/** @import { Binding, Interaction, Message } from "./types.js" */
/** @import { Child } from "./dom.js" */
/** @import { TextOf } from "./items.js" */
import { button, el, form, prose, time } from "./dom.js";
import { itemRow, quote } from "./items.js";
import { reason } from "./words.js";

/** @typedef {(response: { answer: string } | { confirm: boolean }) => void} Respond */

/** @type {Record<string, string | undefined>} */
const CONTEXTS = {
  isolated: "nothing else of this Conversation",
  selective: "also the items under References",
  full: "all of this Conversation that the destination may read",
};

/** @param {Interaction} interaction @param {Respond} respond */
export function questionCard(interaction, respond) {
  const { open, question, receipt } = interaction;
  const answer = el("textarea", { rows: "1", required: true, dir: "auto", "aria-label": "Your answer" });
  const submit = el("button", { class: "primary" }, "Answer");
  return card(
    "Question",
    interaction,
    question ? prose(question) : quote(null),
    open && form({ class: "row" }, () => respond({ answer: answer.value }), answer, submit),
    receipt && el("div", { class: "receipt" }, el("strong", {}, "Your answer was received."), quote(receipt.answer)),
  );
}

/**
 * @param {Interaction} interaction
 * @param {Binding} binds
 * @param {Message} message
 * @param {TextOf} textOf
 * @param {Respond} respond
 */
export function confirmationCard(interaction, binds, message, textOf, respond) {
  const { open, receipt } = interaction;
  const text = message.deleted ? null : message.content;
  const references = binds.references.map((item) => itemRow(item, quote(textOf(item))));
  const packed = binds.package.map(({ item, texts }) => itemRow(item, ...texts.map(quote)));
  return card(
    "Confirmation",
    interaction,
    el("p", {}, `Hand this request to ${binds.agentId}? Your decision holds for exactly what is listed here.`),
    el(
      "dl",
      { class: "binds" },
      row(
        "Message",
        quote(message.id === binds.messageId ? text : undefined),
        el("code", { class: "fine" }, binds.messageId),
      ),
      row("Destination", binds.agentId),
      row("Operator", binds.operator),
      row("Context", el("code", {}, binds.context), ": ", CONTEXTS[binds.context]),
      row("References", listOrNone(references)),
      row("Package", listOrNone(packed)),
      row("Configuration revision", String(binds.configurationRevision)),
      row("Correction revision", String(binds.correctionRevision)),
      row("Expires", time(binds.expiresAt, "long")),
    ),
    open &&
      el(
        "div",
        { class: "row" },
        button("Confirm", () => respond({ confirm: true }), { class: "primary" }),
        button("Decline", () => respond({ confirm: false })),
      ),
    receipt &&
      el(
        "p",
        { class: "receipt" },
        el("strong", {}, receipt.confirm ? "You confirmed." : "You declined."),
        receipt.receivedAt && [" Received ", time(receipt.receivedAt, "long"), "."],
      ),
  );
}

/** @param {string} title @param {Interaction} interaction @param {Child[]} children */
function card(title, { open, receipt, reason: why }, ...children) {
  return el(
    "section",
    { class: open ? "card open" : "card", "aria-label": title },
    el("header", {}, el("h3", {}, title)),
    children,
    why && why !== "declined" && el("p", { class: "notice" }, "Nothing came of it. ", reason(why)),
    !open && !receipt && !why && el("p", { class: "notice" }, "It closed without an answer."),
  );
}

/** @param {string} name @param {Child[]} value */
const row = (name, ...value) => el("div", {}, el("dt", {}, name), el("dd", {}, value));

/** @param {HTMLElement[]} items */
const listOrNone = (items) => (items.length > 0 ? el("ul", { class: "items" }, items) : "None");
