// Requests, and the difference between a refusal and no answer.

import { endSession, session, token } from "./session.js";

const TIMEOUT_MS = 15_000;

/** The server said no. After any other error, the request may or may not have taken effect. */
export class Refusal extends Error {
  /** @param {string} code @param {string} detail */
  constructor(code, detail) {
    super(detail ? `${detail} (${code})` : code);
    this.code = code;
  }
}

/**
 * @param {string} path
 * @param {RequestInit & { headers?: Record<string, string>, signal: AbortSignal }} init
 */
export async function request(path, init) {
  const headers = { ...init.headers, ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(`v1/${path}`, { ...init, headers, signal: AbortSignal.any([init.signal, session]) });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const { status } = response;
  if (status === 408 || status === 429 || status >= 500) throw new Error(`status ${status}`);
  if (status === 401) endSession();
  throw new Refusal(problem.code ?? `status ${status}`, problem.detail ?? "");
}

/**
 * @param {"GET" | "POST" | "DELETE"} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function call(method, path, body) {
  const content = body && { body: JSON.stringify(body), headers: { "content-type": "application/json" } };
  return (await request(path, { method, signal: AbortSignal.timeout(TIMEOUT_MS), ...content })).json();
}

/**
 * Waits longer after each failure, and not at all once `signal` aborts.
 * @param {number} failures
 * @param {AbortSignal} signal
 */
export function backOff(failures, signal) {
  const ms = Math.min(500 * 2 ** failures, 10_000) * (1 + Math.random() / 4);
  const over = AbortSignal.any([signal, session]);
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      over.removeEventListener("abort", done);
      resolve(undefined);
    };
    const timer = setTimeout(done, over.aborted ? 0 : ms);
    over.addEventListener("abort", done);
  });
}

/**
 * Repeats `attempt`, which must be safe to repeat, until it is answered or refused, or `signal` aborts.
 * @template T
 * @param {() => Promise<T>} attempt
 * @param {AbortSignal} signal
 * @param {() => void} unanswered
 * @returns {Promise<T>}
 */
export async function insist(attempt, signal, unanswered) {
  for (let failures = 0; ; failures++) {
    signal.throwIfAborted();
    session.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof Refusal) throw error;
    }
    if (!signal.aborted) unanswered();
    await backOff(failures, signal);
  }
}

/**
 * Runs `read` one at a time, and once more if it is asked for meanwhile. So an old answer never follows a newer one.
 * @param {() => Promise<void>} read
 */
export function inTurn(read) {
  /** @type {Promise<void> | undefined} */
  let running;
  let wanted = false;
  async function drain() {
    try {
      while (wanted) {
        wanted = false;
        await read();
      }
    } finally {
      running = undefined;
    }
  }
  return () => {
    wanted = true;
    return (running ??= drain());
  };
}
