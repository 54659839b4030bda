// A warning about the connection gives way to what is committed, and to nothing else.

import assert from "node:assert/strict";
import { api, example, gate, inTab, press, region, say, seed, shownId, visit } from "./harness.js";

const unconfirmed = (page) => page.getByRole("alert").filter({ hasText: "Not confirmed" });
const bodies = (writes) => new Set(writes.map((request) => request.postData()));
const count = async () => (await api("conversations?limit=1000")).items.length;

inTab("a lost acknowledgement warns, and the warning gives way to History", async ({ page }) => {
  const id = await seed();
  await visit(page, id);
  await page.getByText("No messages yet.").waitFor();
  const history = gate();
  await page.route(`**/conversations/${id}?*`, (route) => history.opened.then(() => route.continue()));
  await page.route("**/messages", (route) => route.fetch().then(() => route.abort()));
  await say(page, "It arrives, and the page is never told");
  await unconfirmed(page).waitFor();

  history.open();
  await region(page, "Answer").waitFor();
  assert.equal(await page.getByRole("alert").count(), 0);
  assert.equal(await page.getByRole("article").count(), 1);
  assert.equal((await api(`conversations/${id}`)).history.length, 1);
});

inTab("a message that never arrived stays unconfirmed, and a reload does not send it", async ({ page, writes }) => {
  const id = await seed();
  await visit(page, id);
  await page.route("**/messages", (route) => route.abort());
  await say(page, "It never arrives");
  await page.waitForEvent("requestfailed", () => writes.length >= 2);
  await unconfirmed(page).waitFor();
  assert.equal(await page.getByRole("log").locator(".badge").count(), 0);

  await page.reload();
  await page.unroute("**/messages");
  const tries = writes.length;
  await page.waitForResponse(`**/conversations/${id}?*`);
  await unconfirmed(page).waitFor();
  assert.equal(writes.length, tries);
  assert.deepEqual((await api(`conversations/${id}`)).history, []);

  await press(page, "Send again");
  await region(page, "Answer").waitFor();
  assert.equal(await page.getByRole("alert").count(), 0);
  assert.equal(bodies(writes).size, 1, "every try is the same request");
});

inTab("after 503 or 429, opening and sending are repeated with the same ids", async ({ page, writes }) => {
  const failOnce = (url, status) =>
    page.route(url, (route) => route.fetch().then(() => route.fulfill({ status, json: {} })), { times: 1 });
  await failOnce("**/v1/conversations", 503);
  await page.route("**/messages", (route) => route.fulfill({ status: 429, json: {} }), { times: 1 });
  const before = await count();
  await page.goto("/");
  await say(page, "Twice each");
  await region(page, "Answer").waitFor();
  assert.deepEqual([writes.length, bodies(writes).size], [4, 2]);
  assert.equal(await count(), before + 1);
  assert.equal((await api(`conversations/${shownId(page)}`)).history.length, 1);
});

inTab("a refused message is not sent again, and can be edited", async ({ page, writes }) => {
  await visit(page, await seed());
  await page.route("**/messages", (route) =>
    route.fulfill({ status: 413, json: { code: "too-large", detail: "long" } }),
  );
  await say(page, "Too long");
  await page.getByText("Not sent: long (too-large).").waitFor();
  await press(page, "Edit");
  assert.equal(await page.getByRole("textbox", { name: "Message" }).inputValue(), "Too long");
  assert.equal(writes.length, 1);
});

inTab("a broken stream resumes where it was, and warns until the Run's result is read", async ({ page }) => {
  const resumedFrom = [];
  await page.route("**/events", (route) => {
    resumedFrom.push(route.request().headers()["last-event-id"]);
    // One whole event, and one that is cut off.
    const body = "id: 1\nevent: created\ndata: {}\n\nid: 2\nevent: ended\nda";
    return resumedFrom.length === 1 ? route.fulfill({ contentType: "text/event-stream", body }) : route.abort();
  });
  await example(page, "Cross to another operator");
  const lost = page.getByRole("alert").filter({ hasText: "The connection was lost" });
  await lost.waitFor();
  await page.waitForResponse("**/v1/runs/*");
  assert.deepEqual(resumedFrom.slice(0, 2), [undefined, "1"]);
  assert.ok(await lost.isVisible());
  await page.getByText("Waiting for you").waitFor();
  assert.equal(await region(page, "Answer").count(), 0);

  const [{ runId }] = (await api(`conversations/${shownId(page)}`)).history;
  await api(`interactions/${(await api(`runs/${runId}`)).waitsOn}/response`, { confirm: false });
  await page.getByText("We stay with funds, then.").waitFor();
  assert.equal(await page.getByRole("alert").count(), 0);
});

inTab("a decision that gets no answer has no receipt until it is stored", async ({ page }) => {
  await example(page, "Cross to another operator");
  await page.route("**/response", (route) => route.abort());
  const card = region(page, "Confirmation");
  await press(card, "Confirm");
  await page.getByText("Your decision is not confirmed").waitFor();
  assert.equal(await card.getByText("You confirmed").count(), 0);
  await page.unroute("**/response");
  await card.getByText("You confirmed").waitFor();
  assert.equal(await page.getByRole("alert").count(), 0);
});
