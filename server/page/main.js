// Finds out who the user is, builds the frame, and shows the view that the URL names.

/** @import { App, Me } from "./types.js" */
import { account, signInView } from "./account.js";
import { call, insist, Refusal } from "./api.js";
import { conversationView } from "./conversation.js";
import { button, el, warning } from "./dom.js";
import { conversationList } from "./list.js";
import { Memory, memoryView } from "./memory.js";
import { Outbox } from "./outbox.js";
import { MEMORY, shownConversation, START } from "./route.js";
import { session } from "./session.js";
import { startView } from "./start.js";

/** @param {Me} me */
function start(me) {
  const list = conversationList();
  const memory = new Memory();
  const changed = () => void Promise.all([list.read(), memory.read()]);
  /** @type {App} */
  const app = { me, outbox: new Outbox(me.user), memory, changed };

  const main = el("main", { tabindex: "-1" });
  const proposed = el("span", { class: "badge", "data-state": "parked", hidden: true });
  const menu = button("Menu", () => showMenu(menu.ariaExpanded !== "true"), { class: "menu", "aria-controls": "side" });
  /** @param {boolean} isOpen */
  const showMenu = (isOpen) => (menu.ariaExpanded = String(isOpen));
  const side = el("aside", { id: "side" }, el("a", { class: "new", href: START }, "New Conversation"), list.element);
  side.addEventListener("click", ({ target }) => target instanceof Element && target.closest("a") && showMenu(false));
  const bar = el(
    "header",
    { class: "bar" },
    button("Skip to content", () => main.focus(), { class: "skip" }),
    menu,
    el("span", { class: "brand" }, el("img", { src: "icon.svg", alt: "" }), el("span", {}, "handsim")),
    el("a", { href: MEMORY }, "Memory", proposed),
    account(me),
  );
  document.body.replaceChildren(bar, side, main);

  let view = new AbortController();
  function show() {
    view.abort();
    view = new AbortController();
    const { signal } = view;
    const id = shownConversation();
    if (id) main.replaceChildren(conversationView(app, id, signal));
    else main.replaceChildren(location.hash === MEMORY ? memoryView(memory, signal) : startView(app, signal));
    showMenu(false);
    list.draw();
    changed();
  }

  memory.addEventListener("change", () => {
    const count = memory.inState("candidate").length;
    proposed.replaceChildren(String(count), el("span", { class: "unit" }, " proposed"));
    proposed.hidden = count === 0;
  });
  app.outbox.listen((_, run) => run && changed(), session);
  session.addEventListener("abort", () => view.abort());
  const navigated = () => {
    show();
    main.focus();
  };
  addEventListener("hashchange", navigated, { signal: session });
  addEventListener("online", changed, { signal: session });
  document.addEventListener("visibilitychange", () => document.hidden || changed(), { signal: session });
  show();
}

/** @param {string} text */
const showAlone = (text) => document.body.replaceChildren(el("main", { class: "alone" }, warning(text)));

session.addEventListener("abort", () => {
  document.body.replaceChildren(signInView());
  document.querySelector("input")?.focus();
});

try {
  const unanswered = () => showAlone("The server does not answer. Trying again…");
  start(await insist(() => call("GET", "me"), session, unanswered));
} catch (error) {
  if (!(error instanceof Refusal)) throw error;
  if (!session.aborted) showAlone(`The server refused: ${error.message}.`);
}
