// A message that the server has not acknowledged. It never looks like one that it has.

/** @import { Letter, Outbox } from "./outbox.js" */
import { button, el, prose, warning } from "./dom.js";

/**
 * @param {Letter} letter
 * @param {Outbox} outbox
 * @param {(message: import("./types.js").NewMessage) => void} edit
 * @returns {import("./dom.js").Part}
 */
export function letterPart(letter, outbox, edit) {
  const takeBack = () => {
    outbox.remove(letter);
    edit(letter.message);
  };
  const dismiss = () => button("Dismiss", () => outbox.remove(letter));
  const again = () => button("Send again", () => outbox.send(letter));
  const unknown = "Not confirmed: this message may or may not have arrived. ";
  const status = {
    sending: () => el("p", { class: "fine end" }, "Sending…"),
    retrying: () => warning(el("p", {}, unknown, "Sending it again, which cannot make it count twice."), dismiss()),
    paused: () => warning(el("p", {}, unknown, "Sending it again cannot make it count twice."), again(), dismiss()),
    refused: () =>
      el(
        "div",
        { class: "notice bad", role: "alert" },
        el("p", {}, `Not sent: ${letter.refusal}.`),
        button("Edit", takeBack),
        dismiss(),
      ),
  };
  return {
    key: letter.id,
    draw: () => el("article", { class: "exchange" }),
    parts: [
      { key: "message", draw: () => el("div", { class: "message unsent" }, prose(letter.message.content)) },
      { key: "status", data: letter.state, draw: status[letter.state] },
    ],
  };
}
