// One Conversation's History, for as long as it is shown. Every view has its own, so a late answer has no other
// view to write to.

/** @import { Exchange, HistoryPage, Outcome, Run } from "./types.js" */
/** @import { Outbox } from "./outbox.js" */
import { call, inTurn, Refusal } from "./api.js";
import { Tracker } from "./tracker.js";

const PAGE = 20;
const POLL_MS = 2000;
/** A browser has six HTTP/1.1 connections to a server for all its tabs. Other Runs are polled. */
const STREAMS = 2;

export class History {
  /** @type {string | undefined} */
  agentId;
  /** Oldest first. @type {Tracker[]} */
  trackers = [];
  /** @type {string | null} */
  earlier = null;
  /** Why the latest read failed. @type {unknown} */
  failure;
  #id;
  #outbox;
  #signal;
  #draw;

  /** @param {string} id @param {Outbox} outbox @param {AbortSignal} signal @param {() => void} draw */
  constructor(id, outbox, signal, draw) {
    this.#id = id;
    this.#outbox = outbox;
    this.#signal = signal;
    this.#draw = draw;
    outbox.listen((letter, run) => {
      if (letter.conversationId !== id) return;
      if (run) this.#acknowledge(run);
      if (run || letter.state === "retrying") void this.read();
      this.#changed();
    }, signal);
    const timer = setInterval(() => this.#poll(), POLL_MS);
    signal.addEventListener("abort", () => clearInterval(timer));
    document.addEventListener("visibilitychange", () => (document.hidden ? this.#changed() : this.read()), { signal });
  }

  read = inTurn(() =>
    this.#page("", (page, found) => {
      const overlap = found[0] ? this.trackers.indexOf(found[0]) : -1;
      // With no overlap there may be a hole between this page and what was known, so paging starts over.
      if (overlap < 0 && page.earlier) {
        for (const tracker of this.trackers) if (!found.includes(tracker)) tracker.watch(false);
        this.trackers = [];
      }
      if (overlap < 0) this.earlier = page.earlier;
      this.trackers = [...new Set([...this.trackers.slice(0, Math.max(overlap, 0)), ...found, ...this.trackers])];
    }),
  );

  readEarlier = inTurn(async () => {
    const before = this.earlier;
    if (!before) return;
    await this.#page(`&before=${before}`, (page, found) => {
      if (this.earlier !== before) return;
      this.earlier = page.earlier;
      this.trackers = [...new Set([...found, ...this.trackers])];
    });
  });

  /**
   * The text of an item that a confirmation or a receipt names: null if it is deleted, undefined if it is not here.
   * @param {string} item
   */
  textOf(item) {
    const [kind, runId] = item.split(/[:/]/);
    const tracker = this.#find(runId);
    if (kind === "reply") return tracker?.replies.find((reply) => reply.item === item)?.content;
    const found = kind === "message" || kind === "publication" ? tracker?.outcome[kind] : undefined;
    return found?.deleted ? null : found?.content;
  }

  /** @param {string} query @param {(page: HistoryPage, found: Tracker[]) => void} merge */
  async #page(query, merge) {
    if (this.#signal.aborted) return;
    try {
      const page = /** @type {HistoryPage} */ (await call("GET", `conversations/${this.#id}?limit=${PAGE}${query}`));
      this.agentId = page.agentId;
      this.failure = undefined;
      const found = page.history.map((exchange) => this.#hear(exchange));
      merge(page, found);
      const stored = new Set(page.history.map((exchange) => exchange.message.clientMessageId));
      for (const letter of this.#outbox.of(this.#id)) if (stored.has(letter.id)) this.#outbox.remove(letter);
    } catch (error) {
      this.failure = error;
    }
    this.#changed();
  }

  /** @param {Exchange} exchange */
  #hear(exchange) {
    const tracker = this.#find(exchange.runId) ?? this.#track(exchange.runId, exchange);
    tracker.hear(exchange);
    return tracker;
  }

  /** @param {Run} run */
  #acknowledge(run) {
    if (this.#find(run.id)) return;
    const tracker = this.#track(run.id, run);
    this.trackers.push(tracker);
    void tracker.read();
  }

  /** @param {string} runId @param {Outcome} outcome */
  #track(runId, outcome) {
    let answers = 0;
    const tracker = new Tracker(runId, outcome, this.#signal, () => {
      // Only History names the answers to questions as references do.
      const now = tracker.run?.interactions.filter((it) => it.question !== null && it.receipt).length ?? 0;
      if (now > Math.max(answers, tracker.replies.length)) void this.read();
      answers = now;
      this.#changed();
    });
    return tracker;
  }

  /** @param {string | undefined} runId */
  #find(runId) {
    return this.trackers.find((tracker) => tracker.id === runId);
  }

  #poll() {
    if (document.hidden) return;
    const isUnconfirmed = this.#outbox.of(this.#id).some(({ state }) => state === "retrying" || state === "paused");
    const isCutOff = this.trackers.some((tracker) => tracker.isOutOfTouch);
    if (isUnconfirmed || isCutOff || (this.failure && !(this.failure instanceof Refusal))) void this.read();
    for (const tracker of this.trackers) if (tracker.needsPolling) void tracker.read();
  }

  #changed() {
    if (this.#signal.aborted) return;
    const newest = this.trackers.toReversed();
    const streamed = ["running", "parked"]
      .flatMap((state) => newest.filter((tracker) => tracker.unfinished?.state === state))
      .slice(0, document.hidden ? 0 : STREAMS);
    for (const tracker of this.trackers) tracker.watch(streamed.includes(tracker));
    this.#draw();
  }
}
