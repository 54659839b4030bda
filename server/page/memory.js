// What is remembered about the user: candidates to keep, and records to forget.

/** @import { MemoryRecord } from "./types.js" */
/** @import { Part } from "./dom.js" */
import { call, inTurn, Refusal } from "./api.js";
import { button, el, prose, sync, time, warning } from "./dom.js";

/** Fires `change` after each read. */
export class Memory extends EventTarget {
  /** @type {MemoryRecord[] | undefined} */
  records;
  isStale = false;

  read = inTurn(async () => {
    try {
      this.records = (await call("GET", "memories")).items;
      this.isStale = false;
    } catch {
      this.isStale = true;
    }
    this.dispatchEvent(new Event("change"));
  });

  /** @param {"candidate" | "confirmed"} state */
  inState(state) {
    return this.records?.filter((record) => record.state === state) ?? [];
  }
}

/** @param {Memory} memory @param {AbortSignal} signal */
export function memoryView(memory, signal) {
  const lists = el("div", { class: "stack" });
  /** Shown until its record's state changes. @type {{ of: MemoryRecord, text: string } | undefined} */
  let problem;

  /** @param {MemoryRecord} record @param {() => Promise<unknown>} attempt */
  async function amend(record, attempt) {
    problem = undefined;
    try {
      await attempt();
    } catch (error) {
      const text = error instanceof Refusal ? `Refused: ${error.message}.` : "Not confirmed. It is safe to try again.";
      problem = { of: record, text };
    }
    await memory.read();
  }

  /** @param {MemoryRecord} record @returns {Part} */
  function recordPart(record) {
    const { id, kind, value, state, expiresAt } = record;
    const text = problem?.of.id === id && problem.of.state === state && problem.text;
    const keep = () => amend(record, () => call("POST", `memories/${id}/keep`));
    const forget = () => amend(record, () => call("DELETE", `memories/${id}`));
    const draw = () =>
      el(
        "li",
        { class: "card record" },
        el(
          "div",
          {},
          el("h3", {}, kind),
          prose(value),
          el("p", { class: "fine" }, reach(record), expiresAt && [" Expires ", time(expiresAt), "."]),
          text && warning(text),
        ),
        state === "candidate" && button("Keep", keep, { class: "primary" }),
        button("Forget", forget),
      );
    return { key: id, data: [record, text], draw };
  }

  /** @param {string} title @param {MemoryRecord[]} records @param {string} none @returns {Part[]} */
  const section = (title, records, none) => [
    { key: `${title} heading`, draw: () => el("h2", {}, title) },
    records.length > 0
      ? { key: title, draw: () => el("ul", { class: "stack", "aria-label": title }), parts: records.map(recordPart) }
      : { key: `${title} none`, draw: () => el("p", { class: "fine" }, none) },
  ];

  const draw = () =>
    sync(lists, [
      memory.isStale && {
        key: "stale",
        draw: () => warning(el("p", {}, "Memory could not be read."), button("Try again", memory.read)),
      },
      ...(memory.records ? section("Proposed", memory.inState("candidate"), "Nothing waits for your decision.") : []),
      ...(memory.records ? section("Kept", memory.inState("confirmed"), "Nothing is remembered.") : []),
    ]);

  memory.addEventListener("change", draw, { signal });
  draw();
  void memory.read();
  document.title = "Memory · handsim";
  const lead = el("p", { class: "fine" }, "An agent can only propose a record. No model sees one until you keep it.");
  return el("div", { class: "scroller" }, el("div", { class: "column page" }, el("h1", {}, "Memory"), lead, lists));
}

/** @param {MemoryRecord} record */
function reach({ owner, operator, domain }) {
  if (owner === "global") return "For every business.";
  return owner === "business" ? `Only for ${domain} at ${operator}.` : "It has no owner, so no agent reads it.";
}
