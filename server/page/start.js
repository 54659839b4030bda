// The view that opens a Conversation: an entry agent and a first message, or one of the demo's examples.

/** @import { App, Example, NewMessage } from "./types.js" */
/** @import { Letter } from "./outbox.js" */
import { composer } from "./composer.js";
import { button, el, sync } from "./dom.js";
import { letterPart } from "./letter.js";
import { conversationLink } from "./route.js";

/** @param {App} app @param {AbortSignal} signal */
export function startView({ me, outbox }, signal) {
  let agentId = me.defaultAgentId;
  const writer = composer("start", signal, (message) => open(agentId, message));
  const unsent = el("div", { class: "stack" });
  /** Only a message that was shown here takes the user to its Conversation. @type {Letter[]} */
  let shown = [];

  /** @param {string} to @param {NewMessage} message */
  function open(to, message) {
    // A second click on the same example is not a wish for a second Conversation.
    if (shown.some((it) => it.state === "sending" && it.agentId === to && it.message.content === message.content))
      return;
    outbox.post({ agentId: to }, message);
  }

  function draw() {
    const opened = shown.find((letter) => letter.conversationId)?.conversationId;
    if (opened) return location.assign(conversationLink(opened));
    shown = outbox.of(undefined);
    sync(
      unsent,
      shown.map((letter) => letterPart(letter, outbox, writer.edit)),
    );
  }

  const agents = me.agents
    .filter((agent) => agent.entry)
    .map(({ id, about, operator, targets }) => {
      const radio = el("input", { type: "radio", name: "agent", checked: id === agentId });
      const choose = () => {
        agentId = id;
        writer.offerTargets(targets);
      };
      radio.addEventListener("change", choose);
      if (radio.checked) choose();
      const text = el(
        "span",
        {},
        el("strong", {}, id),
        el("span", { class: "fine" }, `${about} Operated by ${operator}.`),
      );
      return el("label", { class: "tile" }, radio, text);
    });

  /** @param {Example} example */
  function exampleButton({ about, agentId: to, content, target }) {
    const businessHandoffTarget = target ? { agentId: target } : undefined;
    const send = () => open(to, { content, businessHandoffTarget, taskRestrictions: writer.restrictions() });
    const element = button(about, send, { class: "tile" });
    element.append(el("span", { class: "fine" }, el("code", {}, content), ` to ${to}`));
    return element;
  }

  outbox.listen(draw, signal);
  draw();
  document.title = "handsim";
  const column = el(
    "div",
    { class: "column page" },
    el("h1", {}, "New Conversation"),
    el("fieldset", {}, el("legend", {}, "Start with"), el("div", { class: "tiles" }, agents)),
    writer.element,
    unsent,
    me.demo &&
      el(
        "section",
        { class: "stack" },
        el("h2", {}, "Or try an example"),
        el(
          "p",
          { class: "fine" },
          "The demo's model is a script that knows only these. Users and funds are fictional.",
        ),
        el("div", { class: "tiles" }, me.demo.examples.map(exampleButton)),
      ),
  );
  return el("div", { class: "scroller" }, column);
}
