// The items that cross in a handoff or go into a model's input, and the receipts of those inputs.

/** @import { InputReceipt } from "./types.js" */
import { el, prose } from "./dom.js";
import { itemKind } from "./words.js";

/** @typedef {(item: string) => string | null | undefined} TextOf Null if it is deleted, undefined if unknown. */

/** @param {string} item @param {import("./dom.js").Child[]} more */
export const itemRow = (item, ...more) => el("li", {}, itemKind(item), " ", el("code", { class: "fine" }, item), more);

/** @param {string | null | undefined} text */
export function quote(text) {
  if (typeof text === "string") return el("blockquote", {}, prose(text));
  return el("p", { class: "erased" }, text === null ? "Deleted." : "Its text is not in the History loaded here.");
}

/** @param {InputReceipt[]} receipts */
export function receiptList(receipts) {
  const turns = receipts.map(({ included, leftOut, olderLeftOut, tokens }, turn) =>
    el(
      "section",
      {},
      el("h4", {}, `Turn ${turn + 1} · ${tokens} tokens`),
      el(
        "ul",
        { class: "items" },
        included.map((item) => itemRow(item)),
        leftOut.map(({ item, reason }) => itemRow(item, el("strong", {}, ` Left out: ${reason}`))),
        olderLeftOut && el("li", {}, el("strong", {}, "Older items were left out.")),
      ),
    ),
  );
  return el("details", { class: "receipts" }, el("summary", {}, `Input receipts (${receipts.length})`), turns);
}
