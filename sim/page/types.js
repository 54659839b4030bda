// What `sim/src/page/` writes into the page. Times are virtual, in microseconds.

/**
 * @typedef {object} Data
 * @property {Report} report
 * @property {Timeline[]} timelines
 * @property {Record<string, string>} faults What each one means.
 * @property {Record<string, string>} probes
 */

/**
 * @typedef {object} Report
 * @property {boolean} complete
 * @property {number} runs
 * @property {number} scripts
 * @property {number} events
 * @property {number} simulated_seconds
 * @property {number} wall_seconds
 * @property {string} digest
 * @property {string} store
 * @property {string} [seeds]
 * @property {string} [bound]
 * @property {Record<string, number>} outcomes
 * @property {Record<string, number>} faults
 * @property {Record<string, number>} probes
 * @property {Record<string, number>} invariants
 * @property {Recovery} recovery
 * @property {{ not_judged: string[], notes: string[] }} [drill]
 * @property {{ name: string, verdict: string, runs: number, failed_runs: number, unfired?: string[] }[]} scenarios
 * @property {Failure[]} failures
 */

/**
 * @typedef {object} Recovery
 * @property {number} count
 * @property {number} total_micros
 * @property {{ up_to_seconds: number | null, count: number }[]} buckets
 */

/** @typedef {{ scenario: string, invariant: string, message: string, replay: string | null }} Failure */

/**
 * @typedef {object} Timeline
 * @property {string} scenario
 * @property {string} title
 * @property {number} offset
 * @property {[name: string, about: string] | null} flaw
 * @property {{ invariant: string, rule: string, message: string, event: number, case: number | null } | null} violation
 * @property {number[]} story
 * @property {Baseline | null} baseline
 * @property {Shown[]} events
 * @property {{ lanes: string, what: string, from: number, until: number }[]} spells
 * @property {Run[]} runs
 * @property {Input[]} inputs
 * @property {string[]} values
 * @property {number[]} before
 */

/**
 * @typedef {object} Entry
 * @property {number} number
 * @property {number} at
 * @property {string} kind
 * @property {"routine" | "plain" | "stored" | "trouble" | "fault"} tone
 * @property {string} text
 * @property {string} [gloss]
 * @property {"call" | "reply" | "lost" | "mark"} shape
 * @property {string} [from]
 * @property {string} [to]
 */

/** @typedef {Entry & { runs: number[], input?: number, commit?: Commit, payload?: number }} Shown */

/** @typedef {{ stored: boolean, refusal: string | null, guards: string[], rows: [number, string | null][] }} Commit */

/**
 * @typedef {object} Baseline
 * @property {number} faults
 * @property {number | null} parts_at
 * @property {Entry[]} instead
 * @property {[invariant: string, message: string] | null} violation
 * @property {string | null} ending
 */

/**
 * @typedef {object} Run
 * @property {number} case
 * @property {string} user
 * @property {string} agent
 * @property {string} message
 * @property {{ terms: number, manifest: number } | null} grant
 * @property {{ owner: string, epoch: number, from: number, until: number | null }[]} owners
 */

/** @typedef {[last: number, length: number][]} List */

/**
 * @typedef {object} Input
 * @property {number} event
 * @property {number} head
 * @property {List} items
 * @property {number} tokens
 * @property {List} [included]
 * @property {List} left_out
 * @property {boolean} older_left_out
 */

/** @typedef {null | boolean | number | string | Json[] | { [key: string]: Json }} Json */

// oxlint-disable-next-line unicorn/require-module-specifiers
export {};
