// report.html and `replay --html`, opened from a file. Every fault here is scripted.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { binary, inTab, press, region } from "./harness.js";

const SHOP = 'extends = "builtin:deployments/shop.toml"\n';
const folder = mkdtempSync(join(tmpdir(), "handsim-report-"));
after(() => rmSync(folder, { recursive: true }));

/** Runs the command, and opens the page that it wrote. */
async function written(page, file, status, ...args) {
  const ended = spawnSync(binary, args, { cwd: folder, stdio: ["ignore", "ignore", "pipe"] });
  assert.equal(ended.status, status, String(ended.stderr));
  await page.goto(pathToFileURL(join(folder, file)).href);
  await region(page, "Summary").waitFor();
}

const noFencing = (page) =>
  written(page, "out/report.html", 1, "run", "takeover", "--flaw", "no-fencing", "--seeds", "0", "--out", "out");
const events = (page) => page.getByRole("listbox", { name: "Events" });
const row = (page, name) => events(page).getByRole("option", { name });
const selected = (page) => events(page).getByRole("option", { selected: true });

async function isInView(page, locator) {
  const [view, box] = [await events(page).boundingBox(), await locator.boundingBox()];
  return box.y >= view.y && box.y + box.height <= view.y + view.height;
}

/** The lanes at the left and the right end of a row's arrow. */
function endsOf(locator) {
  return locator.evaluate((element) => {
    const { left, right } = element.querySelector(".arrow").getBoundingClientRect();
    const labels = [...document.querySelectorAll(".head span")].map((it) => [
      it.textContent,
      it.getBoundingClientRect(),
    ]);
    return [left, right].map((x) => labels.find(([, box]) => Math.abs(box.x + box.width / 2 - x) < 3)?.[0]);
  });
}

inTab("a failure's page says what went wrong, and opens at it", async ({ page }) => {
  const requests = [];
  const listen = (request) => requests.push(request.url());
  page.on("request", listen);
  await noFencing(page).finally(() => page.off("request", listen));
  assert.deepEqual(requests, [page.url()]);

  await page.getByRole("heading", { name: /^p\d stored a step of r1 after losing it/ }).waitFor();
  await page.getByText("fenced: nothing is stored by an owner whose epoch has passed").waitFor();
  const story = await region(page, "What happened").innerText();
  assert.match(story, /femi says.*pause-before.*freezes.*takes r1 over.*thaws.*yet the store takes it/s);
  assert.match(await region(page, "Names").innerText(), /r1\s+a Run.*toaster.*p1, p2\s+processes.*epoch\s+counts/s);
  assert.match(await region(page, "Without the fault").innerText(), /catalog__find succeeded.*ends up published/s);

  assert.match(await selected(page).innerText(), /violation/);
  assert.ok(await isInView(page, selected(page)));
  await events(page).getByText("frozen").waitFor();
  await events(page)
    .getByText(/^\d+(\.\d)? s idle$/)
    .waitFor();
  assert.deepEqual(await endsOf(selected(page)), ["Run", "store"]);
  assert.deepEqual(await endsOf(row(page, /claims r1/)), ["Recovery", "store"]);
  assert.deepEqual(await endsOf(row(page, /sends catalog__find/).last()), ["Host", "catalog"]);

  const report = JSON.parse(readFileSync(join(folder, "out/summary.json"), "utf8"));
  for (const [title, counts] of Object.entries({
    "Faults fired": report.faults,
    Outcomes: report.outcomes,
    Probes: report.probes,
  })) {
    const bars = await region(page, title).getByRole("row").allInnerTexts();
    assert.deepEqual(
      Object.fromEntries(bars.map((bar) => bar.split("\t")).map(([name, count]) => [name, Number(count)])),
      counts,
    );
  }
  assert.match(await region(page, "Recovery time").innerText(), new RegExp(`\\b${report.recovery.count} takeover`));
});

inTab("a click or a key shows the rows, the input and the grant", async ({ page }) => {
  await noFencing(page);
  await row(page, /claims r1/).click();
  assert.match(await region(page, "Rows that changed").innerText(), /claim.*r1.*was\s*p\d, in epoch 1/s);
  assert.match(await region(page, "Grant of r1").innerText(), /femi.*desk.*catalog__find/s);

  await page.keyboard.press("ArrowUp");
  assert.match(await selected(page).innerText(), /first difference/);
  await page.keyboard.press("f");
  assert.match(await selected(page).innerText(), /pause-before at store.result/);

  await page.keyboard.press("/");
  await page.keyboard.type("asks the model");
  await page.keyboard.press("Enter");
  await page.reload();
  assert.match(await region(page, "Model input").innerText(), /Decide who can help.*Is the toaster in stock\?$/s);
  assert.match(await region(page, "Receipt").innerText(), /1 item in \d+ tokens/);

  // A read is hidden until it is asked for.
  await press(page, /^Violation$/);
  assert.equal(await row(page, /reads the case/).count(), 0);
  await page.getByLabel("Reads and renewals").check();
  await row(page, /reads the case/).waitFor();
});

inTab("a scenario's text stays text", async ({ page }) => {
  const wild = "</script></pre><!-- <img src=x onerror=alert(1)> \u2028\0\u202e &amp; {data}";
  const text = JSON.stringify(wild);
  const step = `say = ${text}\nmodel.desk = [{ answer = ${text} }]\nexpect.sees.desk = ["<img src=y>"]`;
  const name = "<img src=z>.toml";
  writeFileSync(
    join(folder, name),
    `${SHOP}users.erin = {}\n[[stories]]\nname = ${text}\nuser = "erin"\n[[stories.steps]]\n${step}`,
  );
  await written(page, "wild.html", 1, "replay", name, "--html", "wild.html");
  await row(page, /is published/)
    .first()
    .click();
  const shown = String.raw`</script></pre><!-- <img src=x onerror=alert(1)> \u{2028}\u{0}\u{202e} &amp; {data}`;
  for (const title of ["Model input", "Rows that changed"])
    await region(page, title).getByText(shown, { exact: true }).first().waitFor();
  await region(page, "Scenarios").getByText("<img src=z>").waitFor();
  assert.equal(await page.locator("img").count(), 0);
  assert.doesNotMatch(readFileSync(join(folder, "wild.html"), "utf8"), /<img|<!--/);
});

inTab("a long run draws only what is in view, and each input has its own items", async ({ page }) => {
  const steps = Array.from({ length: 400 }, (_, index) => `[[stories.steps]]\nsay = "Message ${index + 1}."\n`);
  const stories = `[[stories]]\nname = "short"\nuser = "erin"\n${steps[0]}[[stories]]\nname = "long"\nuser = "erin"\n`;
  writeFileSync(join(folder, "long.toml"), `${SHOP}users.erin = {}\n${stories}${steps.join("")}`);
  await written(page, "long.html", 0, "replay", "long.toml", "--html", "long.html");
  await page.getByRole("combobox", { name: "Run" }).selectOption({ index: 1 });
  await events(page).press("End");
  assert.match(await selected(page).innerText(), /case of r400 as published/);
  assert.ok(await isInView(page, selected(page)));
  assert.ok((await row(page, /./).count()) < 80);

  await page.getByRole("searchbox").fill("for turn 1 of r30,");
  await row(page, /asks the model/).click();
  await region(page, "Model input").getByText("39 older items").click();
  await region(page, "Model input").getByText("Message 1.").waitFor();
  const messages = (await region(page, "Model input").innerText()).match(/(?<=Message )\d+/g).map(Number);
  assert.deepEqual(
    messages,
    Array.from({ length: 30 }, (_, index) => index + 1),
  );
});
