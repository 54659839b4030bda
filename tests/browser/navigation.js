// Moving about only reads, and each view shows only its own Conversation.

import assert from "node:assert/strict";
import { api, example, gate, inTab, press, region, say, seed, visit } from "./harness.js";

inTab("reloading and going back start no work", async ({ page, writes }) => {
  await example(page, "Hand off to private funds");
  const handoff = region(page, "Handoff to private-cn");
  await handoff.getByRole("link").click();
  await region(page, "Answer").waitFor();
  assert.equal(writes.length, 2, "one opens the Conversation, and one sends the message");

  await page.reload();
  await region(page, "Answer").waitFor();
  await page.goBack();
  await handoff.waitFor();
  await page.reload();
  await handoff.waitFor();
  await page.goBack();
  await page.getByRole("heading", { name: "New Conversation" }).waitFor();
  await page.goForward();
  await handoff.waitFor();
  assert.equal(writes.length, 2);
});

/** Lets requests reach the server, and keeps its answers from the page until the function returned is called. */
async function hold(page, url) {
  const [reached, released, delivered] = [gate(), gate(), gate()];
  await page.route(url, async (route) => {
    const response = await route.fetch();
    reached.open();
    await released.opened;
    await route.fulfill({ response });
    delivered.open();
  });
  return { reached: reached.opened, release: () => (released.open(), delivered.opened) };
}

/** Goes to another Conversation, lets the late answer in, and checks that nothing there has changed. */
async function assertUnmoved(page, release) {
  const other = await seed("The other Conversation");
  await visit(page, other);
  await page.getByText("Input receipts (1)").waitFor();
  await page.getByText("Published", { exact: true }).waitFor();
  const before = await page.getByRole("main").innerText();
  assert.match(before, /The other Conversation/);
  await release();
  // An answer to a later request comes after the page has had the late one.
  await page.evaluate(() => fetch("/v1/me").then((response) => response.json()));
  assert.equal(await page.getByRole("main").innerText(), before);
  assert.ok(page.url().endsWith(other));
}

inTab("a late event does not reach another Conversation's view", async ({ page }) => {
  const id = await seed("demo:risk");
  const { release } = await hold(page, "**/events");
  await visit(page, id);
  await region(page, "Question").waitFor();
  const [{ runId }] = (await api(`conversations/${id}`)).history;
  await assertUnmoved(page, async () => {
    await api(`runs/${runId}/cancel`, {});
    await release();
  });
  await visit(page, id);
  await page.getByText("Cancelled", { exact: true }).waitFor();
});

inTab("late History, or a late acknowledgement, does not reach another view", async ({ page }) => {
  const id = await seed();
  await visit(page, id);
  await page.getByText("No messages yet.").waitFor();
  const sent = await hold(page, "**/messages");
  await say(page, "Acknowledged late");
  await sent.reached;
  await assertUnmoved(page, sent.release);

  const history = await hold(page, `**/conversations/${id}?*`);
  await visit(page, id);
  await history.reached;
  await assertUnmoved(page, history.release);
});

inTab("a Conversation that opens late does not pull the user out of another", async ({ page }) => {
  const { reached, release } = await hold(page, "**/v1/conversations");
  await example(page, "Hand off to private funds");
  await reached;
  await assertUnmoved(page, release);
});

inTab("History and the list of Conversations are paged", async ({ page }) => {
  const texts = Array.from({ length: 23 }, (_, index) => `Message ${index}`);
  const id = await seed(...texts);
  await Promise.all(Array.from({ length: 30 }, () => seed()));
  await visit(page, id);
  const messages = page.locator(".message");
  await messages.first().waitFor();
  assert.deepEqual(await messages.allInnerTexts(), texts.slice(3));
  await press(page, "Earlier messages");
  await page.getByText("Message 0").waitFor();
  assert.deepEqual(await messages.allInnerTexts(), texts);

  const list = page.getByRole("navigation", { name: "Conversations" });
  assert.equal(await list.getByRole("link").count(), 30);
  await press(list, "Earlier Conversations");
  await list.locator("[aria-current]").waitFor();
});

inTab("more parked Runs than a browser has connections hold nothing up", async ({ page }) => {
  await visit(page, await seed(...Array(7).fill("demo:risk")));
  await region(page, "Question").nth(6).waitFor();
  await say(page, "Still there?");
  await page.getByText("I am a script").waitFor();
});

inTab("a token is asked for when it is refused, kept in the tab, and sent with every request", async ({ page }) => {
  const id = await seed("demo:risk");
  // The demo takes a request with no token for its first user's, where a deployment answers 401.
  await page.route("**/v1/**", (route) =>
    route.request().headers().authorization ? route.continue() : route.fulfill({ status: 401, json: {} }),
  );
  await visit(page, id);
  await page.getByLabel("Access token").fill("nobody");
  await press(page, "Sign in");
  await page.getByText("The token was refused.").waitFor();
  const stream = page.waitForRequest("**/events");
  await page.getByLabel("Access token").fill("alice");
  await press(page, "Sign in");
  await region(page, "Question").waitFor();
  assert.equal((await stream).headers().authorization, "Bearer alice");
  assert.deepEqual(await page.evaluate(() => [sessionStorage["handsim.token"], localStorage.length]), ["alice", 0]);
});
