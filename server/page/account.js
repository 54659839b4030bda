// Who the user is: entering a token, leaving, and in the demo becoming another user.

import { button, el, form } from "./dom.js";
import { START } from "./route.js";
import { token, useToken } from "./session.js";

/** What is shown now is another user's, so the next one starts afresh. @param {string | null} next */
function become(next) {
  history.pushState(null, "", START);
  useToken(next);
}

/** @param {import("./types.js").Me} me */
export function account({ user, demo }) {
  if (!demo) {
    const leave = button("Sign out", () => become(null), { class: "quiet" });
    return el("div", { class: "account" }, el("span", { class: "user", title: user }, user), leave);
  }
  const users = demo.users.map((name) =>
    button(name, () => name !== user && become(name), { "aria-pressed": String(name === user) }),
  );
  return el("div", { class: "account switch", role: "group", "aria-label": "Demo user" }, users);
}

export function signInView() {
  // A header cannot carry other characters.
  const input = el("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "\\s*(Bearer +)?[!-~]+\\s*",
  });
  const fields = form(
    { class: "card" },
    () => useToken(input.value.trim().replace(/^Bearer +/, "")),
    el("h1", {}, "Sign in to handsim"),
    token && el("p", { class: "notice bad", role: "alert" }, "The token was refused. It may have expired."),
    el("label", { class: "stack" }, "Access token", input),
    el("p", { class: "fine" }, "A JWT from your identity provider. It is kept in this tab only."),
    el("button", { class: "primary" }, "Sign in"),
  );
  return el("main", { class: "alone" }, fields);
}
