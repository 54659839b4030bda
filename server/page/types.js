// What the page reads of the API. /openapi.json describes each field.

/**
 * @typedef {{ id: string, about: string, operator: string, entry: boolean, targets: string[] }} Agent
 * @typedef {{ about: string, agentId: string, content: string, target: string | null }} Example
 * @typedef {{ users: string[], examples: Example[] }} Demo
 * @typedef {{ user: string, defaultAgentId: string, agents: Agent[], demo: Demo | null }} Me
 * @typedef {{ id: string, agentId: string, createdAt: string }} Listed
 * @typedef {{ items: Listed[], earlier: string | null }} Conversations
 * @typedef {{ agentId: string, history: Exchange[], earlier: string | null }} HistoryPage
 * @typedef {{ created: boolean, executed: boolean, published: boolean, evidenceIdentified: boolean }} Facts
 * @typedef {{ runId: string, conversationId: string, agentId: string, state: string, facts: Facts }} Hop
 * @typedef {{ source: string, dataDate: string | null, opens: boolean, passage: string | null, id: string }} Citation
 * @typedef {{ name: string, reason: string }} Denial
 * @typedef {{ item: string, reason: string }} LeftOut
 * @typedef {{ included: string[], leftOut: LeftOut[], olderLeftOut: boolean, tokens: number }} InputReceipt
 */

/**
 * @typedef {object} Message
 * @property {string} id
 * @property {string} content
 * @property {string | null} clientMessageId
 * @property {boolean} applicationDerived
 * @property {boolean} deleted
 */

/**
 * @typedef {object} NewMessage
 * @property {string} content
 * @property {{ agentId: string }} [businessHandoffTarget]
 * @property {{ personalData?: "deny", temporary?: boolean }} [taskRestrictions]
 * @property {string} [correctsRunId]
 */

/**
 * @typedef {object} Publication
 * @property {string} content
 * @property {number} revision
 * @property {string} digest
 * @property {Citation[]} citations
 * @property {string[]} gaps
 * @property {boolean} deleted
 */

/**
 * What History and a Run both say.
 * @typedef {{ state: string, reason: string | null, message: Message, publication: Publication | null }} Outcome
 * @typedef {Outcome & { runId: string, replies: { item: string, content: string }[] }} Exchange
 * @typedef {Outcome & RunDetails} Run
 */

/**
 * @typedef {object} RunDetails
 * @property {string} id
 * @property {string} conversationId
 * @property {string} agentId
 * @property {Facts} facts
 * @property {Hop | null} source
 * @property {Hop | null} target
 * @property {Interaction[]} interactions
 * @property {Denial[]} denials
 * @property {InputReceipt[]} receipts
 */

/**
 * @typedef {object} Interaction
 * @property {string} id
 * @property {boolean} open
 * @property {string | null} question
 * @property {Binding | null} binds
 * @property {{ answer: string | null, confirm: boolean | null, receivedAt: string | null } | null} receipt
 * @property {string | null} reason
 */

/**
 * @typedef {object} Binding
 * @property {string} messageId
 * @property {string} agentId
 * @property {string} operator
 * @property {string} context
 * @property {string[]} references
 * @property {{ item: string, texts: string[] }[]} package
 * @property {number} configurationRevision
 * @property {number} correctionRevision
 * @property {string} expiresAt
 */

/**
 * @typedef {object} MemoryRecord
 * @property {string} id
 * @property {string} kind
 * @property {string} value
 * @property {string} state
 * @property {string} owner
 * @property {string | null} operator
 * @property {string | null} domain
 * @property {string | null} expiresAt
 */

/**
 * What every view is given.
 * @typedef {object} App
 * @property {Me} me
 * @property {import("./outbox.js").Outbox} outbox
 * @property {import("./memory.js").Memory} memory
 * @property {() => void} changed Says that the list of Conversations, or Memory, may be out of date.
 */

export const ENDED = new Set(["handed-off", "published", "refused", "cancelled", "failed"]);
