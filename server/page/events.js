// A Run's events, read through fetch because EventSource cannot send a token.

import { backOff, request } from "./api.js";
import { session } from "./session.js";

/** The server sends a comment every 15 seconds. */
const SILENCE_MS = 45_000;

/**
 * Follows a Run until it has ended or `signal` aborts. An event only says that the Run is worth reading again.
 * @param {string} runId
 * @param {AbortSignal} signal
 * @param {{ event: () => void, link: (isUp: boolean) => void }} on
 */
export async function follow(runId, signal, on) {
  let last = "";
  for (let failures = 0; !signal.aborted && !session.aborted; await backOff(failures, signal)) {
    const silence = new AbortController();
    const watch = () => setTimeout(() => silence.abort(), SILENCE_MS);
    let timer = watch();
    try {
      const response = await request(`runs/${runId}/events`, {
        headers: last ? { "last-event-id": last } : {},
        signal: AbortSignal.any([signal, silence.signal]),
      });
      if (response.status === 204 || !response.body) return on.event();
      on.link(true);
      for await (const block of blocks(response.body)) {
        clearTimeout(timer);
        timer = watch();
        failures = 0;
        const id = /(?:^|\n)id: ?(\d+)/.exec(block)?.[1];
        if (!id) continue;
        last = id;
        on.event();
      }
    } catch {
      failures++;
      if (!signal.aborted) on.link(false);
    } finally {
      clearTimeout(timer);
    }
  }
}

/** Each whole event or comment. One that is cut off is not yielded. @param {NonNullable<Response["body"]>} body */
async function* blocks(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const whole = (rest + chunk.value).split(/\r?\n\r?\n/);
    rest = whole.pop() ?? "";
    yield* whole;
  }
}
