// What is known of one Run, and how it is kept up to date. Only the server's answers change it.

/** @import { Exchange, Outcome, Run } from "./types.js" */
import { call, insist, inTurn, Refusal } from "./api.js";
import { follow } from "./events.js";
import { ENDED } from "./types.js";

/** @param {Outcome} it */
const progress = (it) => Number(ENDED.has(it.state)) + Number(it.message.deleted) + Number(!!it.publication?.deleted);

export class Tracker {
  /** @type {Run | undefined} */
  run;
  /** @type {Exchange["replies"]} */
  replies = [];
  /**
   * The user's latest request about this Run.
   * @type {{ name: string, state: "sending" | "retrying", isDone: () => boolean, stop: AbortController } | undefined}
   */
  action;
  /** Why the latest request was refused. @type {string | undefined} */
  refusal;
  /** @type {{ runId: string, stop: AbortController, isUp?: boolean } | undefined} */
  #stream;
  #isStale = false;
  #signal;
  #changed;

  /**
   * @param {string} id
   * @param {Outcome} outcome
   * @param {AbortSignal} signal
   * @param {() => void} changed
   */
  constructor(id, outcome, signal, changed) {
    this.id = id;
    this.outcome = outcome;
    this.#signal = signal;
    this.#changed = changed;
  }

  /** The Run that may still change what is shown: this one, or the one that it handed off to. */
  get unfinished() {
    if (!ENDED.has(this.outcome.state)) return { runId: this.id, state: this.outcome.state };
    const target = this.run?.target;
    return target && !ENDED.has(target.state) ? target : undefined;
  }

  /** A result that is committed stands whatever the connection does. */
  get isOutOfTouch() {
    return !!this.unfinished && (this.#isStale || this.#stream?.isUp === false);
  }

  get lacksDetails() {
    return this.#isStale && !this.unfinished;
  }

  get needsPolling() {
    return this.#isStale || (!!this.unfinished && !this.#stream?.isUp);
  }

  read = inTurn(async () => {
    if (this.#signal.aborted) return;
    try {
      const run = /** @type {Run} */ (await call("GET", `runs/${this.id}`));
      this.run = run;
      this.#isStale = false;
      if (progress(run) >= progress(this.outcome)) this.outcome = run;
    } catch {
      this.#isStale = true;
    }
    this.#settle();
  });

  /** Takes what History says, unless something later is known. @param {Exchange} exchange */
  hear(exchange) {
    if (exchange.replies.length >= this.replies.length) this.replies = exchange.replies;
    const isNews = progress(exchange) > progress(this.outcome);
    if (isNews) this.outcome = exchange;
    if (isNews || !this.run) void this.read();
  }

  /** @param {boolean} mayStream */
  watch(mayStream) {
    const runId = mayStream ? this.unfinished?.runId : undefined;
    if (runId === this.#stream?.runId) return;
    this.#stream?.stop.abort();
    this.#stream = undefined;
    if (!runId) return;
    const stream = (this.#stream = { runId, stop: new AbortController() });
    void follow(runId, AbortSignal.any([this.#signal, stream.stop.signal]), {
      event: () => void this.read(),
      link: (isUp) => {
        Object.assign(stream, { isUp });
        if (!isUp) void this.read();
        this.#changed();
      },
    });
  }

  /**
   * Sends a request that is safe to repeat, until it is answered or the Run shows how it came out. It goes on when
   * the user looks at another Conversation, because the user has asked for it.
   * @param {string} name
   * @param {() => Promise<unknown>} attempt
   * @param {() => boolean} isDone
   */
  async act(name, attempt, isDone) {
    if (this.action?.state === "sending") return;
    this.action?.stop.abort();
    /** @type {NonNullable<Tracker["action"]>} */
    const action = { name, state: "sending", isDone, stop: new AbortController() };
    this.action = action;
    this.refusal = undefined;
    this.#changed();
    try {
      await insist(attempt, action.stop.signal, () => {
        action.state = "retrying";
        this.#changed();
        void this.read();
      });
    } catch (error) {
      if (error instanceof Refusal) this.refusal = `${name} was refused: ${error.message}.`;
    }
    await this.read();
    if (this.action === action) this.action = undefined;
    this.#changed();
  }

  #settle() {
    if (this.action?.isDone()) {
      this.action.stop.abort();
      this.action = undefined;
    }
    this.#changed();
  }
}
