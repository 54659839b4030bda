// The user's Conversations, newest first.

/** @import { Conversations, Listed } from "./types.js" */
import { call, inTurn } from "./api.js";
import { button, el, sync, time, warning } from "./dom.js";
import { conversationLink, shownConversation } from "./route.js";

const PAGE = 30;

export function conversationList() {
  const element = el("nav", { class: "conversations", "aria-label": "Conversations" });
  /** @type {Conversations | undefined} */
  let known;
  let isStale = false;

  /** @param {string} query @param {(page: Conversations) => Conversations | undefined} merge */
  async function load(query, merge) {
    try {
      known = merge(await call("GET", `conversations?limit=${PAGE}${query}`));
      isStale = false;
    } catch {
      isStale = true;
    }
    draw();
  }

  const read = inTurn(() =>
    load("", (page) => {
      // Earlier pages are kept if they still join on to this one.
      const joint = known?.items.findIndex(({ id }) => id === page.earlier) ?? -1;
      return known && joint >= 0 ? { ...known, items: [...page.items, ...known.items.slice(joint + 1)] } : page;
    }),
  );

  const readEarlier = inTurn(async () => {
    const before = known?.earlier;
    if (!before) return;
    await load(`&before=${before}`, (page) =>
      known?.earlier === before ? { ...page, items: [...known.items, ...page.items] } : known,
    );
  });

  function draw() {
    const shown = shownConversation();
    sync(element, [
      isStale && {
        key: "stale",
        draw: () => warning(el("p", {}, "The list could not be read."), button("Try again", read)),
      },
      known?.items.length === 0 && { key: "none", draw: () => el("p", { class: "fine" }, "No Conversations yet.") },
      ...(known?.items ?? []).map((it) => ({
        key: it.id,
        data: it.id === shown,
        draw: () => link(it, it.id === shown),
      })),
      !!known?.earlier && {
        key: "earlier",
        draw: () => button("Earlier Conversations", readEarlier, { class: "more" }),
      },
    ]);
  }

  return { element, read, draw };
}

/** @param {Listed} conversation @param {boolean} isShown */
const link = ({ id, agentId, createdAt }, isShown) =>
  el(
    "a",
    { href: conversationLink(id), "aria-current": isShown && "page" },
    el("strong", {}, agentId),
    el("span", { class: "fine" }, time(createdAt)),
  );
