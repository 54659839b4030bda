// Where a message is written, with the options that go with it.

/** @import { NewMessage } from "./types.js" */
import { button, el, form } from "./dom.js";

/** So that looking at another Conversation loses nothing that was typed. @type {Map<string, NewMessage>} */
const drafts = new Map();

/** @param {string} key @param {AbortSignal} signal @param {(message: NewMessage) => void} send */
export function composer(key, signal, send) {
  /** @type {string | undefined} */
  let corrects;
  const text = el("textarea", {
    rows: "2",
    required: true,
    dir: "auto",
    "aria-label": "Message",
    placeholder: "Write a message",
  });
  const target = el("select");
  const targetLabel = el("label", { hidden: true }, "Hand off to", target);
  const deny = el("input", { type: "checkbox" });
  const temporary = el("input", { type: "checkbox" });
  const correcting = el(
    "p",
    { class: "row fine" },
    "This message corrects an earlier one.",
    button("Stop correcting", () => edit({ ...read(), correctsRunId: undefined }), { class: "quiet" }),
  );

  /** @returns {NewMessage} */
  const read = () => ({
    content: text.value,
    businessHandoffTarget: target.value ? { agentId: target.value } : undefined,
    taskRestrictions: { personalData: deny.checked ? "deny" : undefined, temporary: temporary.checked || undefined },
    correctsRunId: corrects,
  });

  /** @param {NewMessage} message */
  function fill({ content, businessHandoffTarget, taskRestrictions, correctsRunId }) {
    text.value = content;
    offer([...target.options].map((option) => option.value).filter(Boolean), businessHandoffTarget?.agentId);
    deny.checked = taskRestrictions?.personalData === "deny";
    temporary.checked = !!taskRestrictions?.temporary;
    corrects = correctsRunId;
    correcting.hidden = !corrects;
  }

  /** @param {NewMessage} message */
  function edit(message) {
    fill(message);
    text.focus();
  }

  /** @param {string[]} agents @param {string} [chosen] */
  function offer(agents, chosen = "") {
    const all = new Set(["", ...agents, chosen]);
    target.replaceChildren(...[...all].map((id) => el("option", { value: id }, id || "No target")));
    target.value = chosen;
    targetLabel.hidden = all.size === 1;
  }

  function submit() {
    const message = read();
    // A target is the intent of one message. The restrictions stay as they are set.
    edit({ content: "", taskRestrictions: message.taskRestrictions });
    send(message);
  }

  fill(drafts.get(key) ?? { content: "" });
  signal.addEventListener("abort", () => drafts.set(key, read()));
  const options = el(
    "div",
    { class: "options" },
    targetLabel,
    el("label", { title: "No tool that returns personal data is called" }, deny, "Deny personal data"),
    el("label", { title: "No Memory is read or written" }, temporary, "Temporary"),
  );
  return {
    element: form({ class: "composer" }, submit, correcting, text, el("button", { class: "primary" }, "Send"), options),
    edit,
    /** @param {string} runId @param {string} content */
    correct: (runId, content) => edit({ ...read(), content: text.value || content, correctsRunId: runId }),
    /** @param {string[]} agents */
    offerTargets: (agents) => offer(agents, agents.includes(target.value) ? target.value : ""),
    restrictions: () => read().taskRestrictions,
  };
}
