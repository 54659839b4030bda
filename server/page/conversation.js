// The view of one Conversation.

/** @import { App } from "./types.js" */
import { Refusal } from "./api.js";
import { composer } from "./composer.js";
import { button, el, sync, warning } from "./dom.js";
import { exchangePart } from "./exchange.js";
import { History } from "./history.js";
import { letterPart } from "./letter.js";

const NEAR_END_PX = 48;

/** @param {App} app @param {string} id @param {AbortSignal} signal */
export function conversationView({ me, outbox, changed }, id, signal) {
  const heading = el("h1", {}, "Conversation");
  const about = el("p", { class: "fine" });
  const log = el("div", { class: "column", role: "log", "aria-label": "History" });
  const scroller = el("div", { class: "scroller" }, log);
  const history = new History(id, outbox, signal, draw);
  const writer = composer(id, signal, (message) => {
    outbox.post({ agentId: history.agentId ?? "", conversationId: id }, message);
    scroller.scrollTop = scroller.scrollHeight;
  });
  const dock = el("div", { class: "dock", hidden: true }, writer.element);
  let states = "";

  /** @param {string} agentId */
  function introduce(agentId) {
    const agent = me.agents.find((it) => it.id === agentId);
    heading.textContent = agentId;
    document.title = `${agentId} · handsim`;
    about.textContent = agent ? `${agent.about} Operated by ${agent.operator}.` : "This agent is no longer deployed.";
    writer.offerTargets(agent?.targets ?? []);
    dock.hidden = false;
  }

  function draw() {
    const { agentId, trackers, earlier, failure } = history;
    const letters = outbox.of(id);
    const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PX;
    if (agentId && dock.hidden) introduce(agentId);
    const isEmpty = !failure && trackers.length + letters.length === 0;
    sync(log, [
      !!earlier && { key: "earlier", draw: () => button("Earlier messages", history.readEarlier, { class: "more" }) },
      ...trackers.map((tracker) => exchangePart(tracker, (item) => history.textOf(item), writer.correct)),
      ...letters.map((letter) => letterPart(letter, outbox, writer.edit)),
      !!failure && { key: "failure", data: String(failure), draw: () => failureNotice(failure) },
      isEmpty && {
        key: "empty",
        data: agentId,
        draw: () => el("p", { class: "fine" }, agentId ? "No messages yet." : "Loading…"),
      },
    ]);
    if (wasAtEnd) scroller.scrollTop = scroller.scrollHeight;

    // A Run that has moved on may have opened a Conversation or proposed a Memory record.
    const now = trackers.map((it) => `${it.outcome.state} ${it.unfinished?.state}`).join();
    if (now !== states) changed();
    states = now;
  }

  draw();
  void history.read();
  return el("div", { class: "view" }, el("header", { class: "title" }, heading, about), scroller, dock);
}

/** @param {unknown} failure */
function failureNotice(failure) {
  if (!(failure instanceof Refusal)) return warning("History could not be read, so there may be more than is shown.");
  const text = failure.code === "not-found" ? "You have no such Conversation." : failure.message;
  return el("p", { class: "notice bad", role: "alert" }, text);
}
