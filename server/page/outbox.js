// Messages that the server has not acknowledged. Each keeps its ids, so sending it again cannot make a second Run.
// They outlive a reload, but after one only the user sends them again.

/** @import { NewMessage, Run } from "./types.js" */
import { call, insist, Refusal } from "./api.js";
import { session } from "./session.js";

/**
 * @typedef {object} Letter
 * @property {string} id Its `clientMessageId`, and the `clientConversationId` if it opens a Conversation.
 * @property {string} agentId
 * @property {string} [conversationId]
 * @property {NewMessage} message
 * @property {"sending" | "retrying" | "paused" | "refused"} state
 * @property {string} [refusal]
 */

/** @typedef {(letter: Letter, run?: Run) => void} Listener The Run comes with the acknowledgement. */

/** `randomUUID` is missing on plain HTTP, except on loopback. */
const newId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export class Outbox {
  /** @type {Letter[]} */
  #letters;
  /** @type {Map<Letter, AbortController>} */
  #sending = new Map();
  /** @type {Set<Listener>} */
  #listeners = new Set();
  #key;

  /** @param {string} user */
  constructor(user) {
    this.#key = `handsim.outbox.${user}`;
    this.#letters = JSON.parse(sessionStorage.getItem(this.#key) ?? "[]");
    for (const letter of this.#letters) if (letter.state !== "refused") letter.state = "paused";
  }

  /** @param {Listener} listener @param {AbortSignal} until */
  listen(listener, until) {
    this.#listeners.add(listener);
    until.addEventListener("abort", () => this.#listeners.delete(listener));
  }

  /** @param {string | undefined} conversationId Without one, those whose Conversation is not open yet. */
  of(conversationId) {
    return this.#letters.filter((letter) => letter.conversationId === conversationId);
  }

  /** @param {{ agentId: string, conversationId?: string }} to @param {NewMessage} message */
  post(to, message) {
    /** @type {Letter} */
    const letter = { id: newId(), ...to, message, state: "sending" };
    this.#letters.push(letter);
    void this.send(letter);
    return letter;
  }

  /** @param {Letter} letter */
  async send(letter) {
    this.#sending.get(letter)?.abort();
    const sending = new AbortController();
    this.#sending.set(letter, sending);
    this.#update(letter, { state: "sending" });
    const unanswered = () => this.#update(letter, { state: "retrying" });
    /** @param {string} path @param {object} body */
    const post = (path, body) => insist(() => call("POST", path, body), sending.signal, unanswered);
    try {
      if (!letter.conversationId) {
        const opened = await post("conversations", { agentId: letter.agentId, clientConversationId: letter.id });
        this.#update(letter, { conversationId: opened.id });
      }
      const body = { clientMessageId: letter.id, ...letter.message };
      this.remove(letter, await post(`conversations/${letter.conversationId}/messages`, body));
    } catch (error) {
      // A token that ran out says nothing about earlier tries, so the letter stays unconfirmed.
      if (session.aborted || sending.signal.aborted) return;
      if (!(error instanceof Refusal)) throw error;
      this.#update(letter, { state: "refused", refusal: error.message });
    }
  }

  /** @param {Letter} letter @param {Run} [run] */
  remove(letter, run) {
    this.#sending.get(letter)?.abort();
    this.#sending.delete(letter);
    this.#letters = this.#letters.filter((other) => other !== letter);
    this.#changed(letter, run);
  }

  /** @param {Letter} letter @param {Partial<Letter>} change */
  #update(letter, change) {
    this.#changed(Object.assign(letter, change));
  }

  /** @param {Letter} letter @param {Run} [run] */
  #changed(letter, run) {
    try {
      sessionStorage.setItem(this.#key, JSON.stringify(this.#letters));
    } catch {
      // Too long to keep across a reload, which is no reason not to send it.
      sessionStorage.removeItem(this.#key);
    }
    for (const listener of this.#listeners) listener(letter, run);
  }
}
