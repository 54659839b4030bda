// What the page shows of each thing that the runtime does.

import assert from "node:assert/strict";
import { api, example, inTab, press, region, say, seed, shownId, terms, visit } from "./harness.js";

inTab("a handoff shows its four facts, and the target's citations say whether they open", async ({ page }) => {
  await example(page, "Hand off to private funds");
  const handoff = region(page, "Handoff to private-cn");
  await handoff.locator(".badge", { hasText: "Published" }).waitFor();
  assert.deepEqual(await terms(handoff), {
    Created: "Yes",
    Executed: "Yes",
    Published: "Yes",
    "Evidence identified": "Yes",
  });
  assert.equal(await region(page, "Answer").count(), 0, "the source published nothing");

  await handoff.getByRole("link").click();
  await region(page, "Handoff from fund-cn").waitFor();
  await page.getByText("carried here by the handoff").waitFor();
  const citations = page.getByRole("list", { name: "Citations" }).getByRole("listitem");
  assert.equal(await citations.count(), 2);
  assert.match(await citations.last().innerText(), /public_fund · data of 2026-06-30\s+Passage does not open/);
  const passage = page.getByText("A fictional short-duration bond fund.");
  assert.equal(await passage.isVisible(), false);
  await citations.first().locator("summary").press("Enter");
  await passage.waitFor();

  await page.getByText("Input receipts (2)").click();
  assert.match(
    await page.locator(".receipts").innerText(),
    /Turn 2 · \d+ tokens\s+Message.*\s+An action and its result/,
  );
});

inTab("a confirmation shows all that it binds, and then its receipt", async ({ page }) => {
  await example(page, "Cross to another operator");
  const card = region(page, "Confirmation");
  await card.waitFor();
  const { history } = await api(`conversations/${shownId(page)}`);
  const { binds } = (await api(`runs/${history[0].runId}`)).interactions[0];
  const { Message, Expires, ...rest } = await terms(card);
  assert.deepEqual(Message.split(/\s+/), ["demo:insurance", binds.messageId]);
  assert.ok(Expires);
  assert.equal(await card.locator("time").getAttribute("datetime"), binds.expiresAt);
  assert.deepEqual(rest, {
    Destination: "insurance-cn",
    Operator: "entity-c",
    Context: "isolated: nothing else of this Conversation",
    References: "None",
    Package: "None",
    "Configuration revision": "1",
    "Correction revision": "0",
  });

  await press(card, "Confirm");
  await card.getByText(/You confirmed\. Received/).waitFor();
  assert.equal(await card.getByRole("button").count(), 0);
  const handoff = region(page, "Handoff to insurance-cn");
  await handoff.locator(".badge", { hasText: "Published" }).waitFor();
  assert.deepEqual(await terms(handoff), {
    Created: "Yes",
    Executed: "Yes",
    Published: "Yes",
    "Evidence identified": "No",
  });
});

inTab("a confirmation quotes its references and its package, as text", async ({ page }) => {
  // No edge of the demo shares context, so the Run is given some on its way to the page.
  const id = await seed("said <b>before</b>");
  const earlier = (await api(`conversations/${id}`)).history[0].runId;
  await page.route("**/v1/runs/*", async (route) => {
    const json = await (await route.fetch()).json();
    for (const { binds } of json.interactions) {
      binds.references = [`message:${earlier}`, "message:elsewhere"];
      binds.package = [{ item: `note:${json.id}/0/0`, texts: ["a <i>note</i>"] }];
    }
    await route.fulfill({ json });
  });
  await visit(page, id);
  await page.getByLabel("Hand off to").selectOption("insurance-cn");
  await say(page, "demo:insurance");
  const card = region(page, "Confirmation");
  await card.waitFor();
  const { References, Package } = await terms(card);
  assert.match(References, /said <b>before<\/b>[^]*not in the History loaded here/);
  assert.match(Package, /a <i>note<\/i>/);

  await press(card, "Decline");
  await card.getByText("You declined.").waitFor();
  await page.getByText("We stay with funds, then.").waitFor();
  assert.equal(await region(page, "Handoff to insurance-cn").count(), 0);
});

inTab("a correction carries its options, and supersedes an open confirmation", async ({ page, writes }) => {
  await example(page, "Cross to another operator");
  await region(page, "Confirmation").waitFor();
  await press(page, "Correct");
  await page.getByLabel("Deny personal data").check();
  await page.getByLabel("Temporary").check();
  await say(page, "I meant funds.");
  await region(page, "Confirmation").getByText("superseded").waitFor();
  const { correctsRunId, taskRestrictions } = writes.at(-1).postDataJSON();
  assert.equal(correctsRunId, (await api(`conversations/${shownId(page)}`)).history[0].runId);
  assert.deepEqual(taskRestrictions, { personalData: "deny", temporary: true });
});

inTab("a question is answered, and what it led to is kept in Memory and then forgotten", async ({ page }) => {
  await example(page, "Answer a question");
  const card = region(page, "Question");
  const answer = card.getByRole("textbox");
  await answer.fill("Ten years");
  await say(page, "Meanwhile");
  await page.getByText("I am a script").waitFor();
  assert.equal(await answer.inputValue(), "Ten years", "other Runs leave what was typed alone");
  await answer.press("Enter");
  await card.getByText("Your answer was received.").waitFor();

  await page.getByRole("link", { name: /Memory\s*1 proposed/ }).click();
  await press(page.getByRole("list", { name: "Proposed" }), "Keep");
  const kept = page.getByRole("list", { name: "Kept" });
  assert.match(await kept.innerText(), /risk\s+cautious\s+Only for public-fund at entity-a/);
  assert.equal((await api("memories")).items[0].state, "confirmed");
  await press(kept, "Forget");
  await page.getByText("Nothing is remembered.").waitFor();
  assert.deepEqual((await api("memories")).items, []);
});

inTab("a supplier that is down leaves a gap beside the answer", async ({ page }) => {
  await example(page, "Meet a supplier that is down");
  const answer = region(page, "Answer");
  assert.match(await answer.innerText(), /Evidence gap\. private_fund__list_holdings/);
  assert.equal(await answer.getByRole("listitem").count(), 1);
});

inTab("another user is denied the handoff, and does not see the first one's Conversation", async ({ page }) => {
  const alices = await seed("Only for alice");
  await page.goto("/");
  await page.getByRole("button", { name: "bo", exact: true }).click();
  await page.getByRole("button", { name: "bo", exact: true, pressed: true }).waitFor();
  await press(page, "Hand off to private funds");
  assert.match(await page.getByRole("list", { name: "Denials" }).innerText(), /private-cn.*eligibility-pending/);
  await page.getByText("so we stay with public funds").waitFor();
  await visit(page, alices);
  await page.getByText("You have no such Conversation.").waitFor();
});

inTab("a Run is cancelled, and a message and an answer are deleted", async ({ page }) => {
  const id = await seed("A secret", "demo:risk");
  await visit(page, id);
  await region(page, "Question").waitFor();
  await press(page, "Cancel");
  await page.getByText("Cancelled", { exact: true }).waitFor();
  assert.equal(await region(page, "Question").getByRole("textbox").count(), 0);

  const first = page.getByRole("article").first();
  await press(first, "Delete answer");
  await first.getByText("This answer was deleted.").waitFor();
  await press(first, "Delete message");
  await first.getByText("This message was deleted.").waitFor();
  assert.doesNotMatch(await first.innerText(), /A secret|I am a script/);
  const [{ message, publication }] = (await api(`conversations/${id}`)).history;
  assert.ok(message.deleted && publication.deleted);
});

inTab("markup from a user or a model stays text", async ({ page }) => {
  const markup = `  <img src="x" onerror="document.title='ran'"><script>document.title='ran'</script>\n\n<b>&amp;</b> `;
  // The demo's model writes no markup, so it is put into its answer on the way to the page.
  await page.route(/\/v1\/(runs|conversations)\/[^/]+$/, async (route) => {
    const body = await (await route.fetch()).text();
    const escaped = JSON.stringify(markup).slice(1, -1);
    await route.fulfill({ contentType: "application/json", body: body.replaceAll(/I am a script[^"]*/g, escaped) });
  });
  await page.goto("/");
  await say(page, markup);
  await region(page, "Answer").filter({ hasText: "onerror" }).waitFor();
  const log = page.getByRole("log");
  assert.deepEqual(await log.locator(".prose").allTextContents(), [markup, markup]);
  assert.equal(await log.locator("img, script, b").count(), 0);
  assert.equal((await api(`conversations/${shownId(page)}`)).history[0].message.content, markup);
});
