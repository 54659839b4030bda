// One demo server and one browser for all tests. They take turns in one tab, because a new one costs a process.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join, resolve as absolute } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { chromium } from "playwright-core";

export const binary = absolute(process.env.HANDSIM_BIN ?? "target/debug/handsim");
const PATIENCE_MS = 15_000;
let server, origin, browser, tab;

async function serve() {
  server = spawn(binary, ["serve", "--demo", "--listen", "127.0.0.1:0"], { stdio: ["ignore", "pipe", "pipe"] });
  let log = "";
  server.stderr.on("data", (chunk) => (log += chunk));
  process.on("exit", () => server.kill());
  await once(server, "spawn");
  for await (const line of createInterface(server.stdout)) {
    origin = /^listening on (\S+)/.exec(line)?.[1];
    if (origin) return;
  }
  throw new Error(`${binary} ended before it listened\n${log}`);
}

function findChromium() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  return process.env.CHROMIUM ?? onPath.find(existsSync) ?? assert.fail("put chromium on PATH, or set CHROMIUM");
}

before(async () => {
  await serve();
  browser = await chromium.launch({ executablePath: findChromium() });
  tab = await browser.newPage({ baseURL: origin });
  tab.setDefaultTimeout(PATIENCE_MS);
});

after(async () => {
  await browser?.close();
  if (server?.kill()) await once(server, "exit");
});

/** Calls the API past the page, as the demo's first user. */
export async function api(path, body) {
  const init = body && { method: "POST", body: JSON.stringify(body), headers: { "content-type": "application/json" } };
  const response = await fetch(`${origin}/v1/${path}`, init);
  assert.ok(response.ok, `${path} answered ${response.status}`);
  return response.json();
}

/** Opens a Conversation that holds these messages, and gives its id. */
export async function seed(...contents) {
  const { id } = await api("conversations", {});
  for (const content of contents) await api(`conversations/${id}/messages`, { clientMessageId: randomUUID(), content });
  return id;
}

/** A test in the tab. It fails if the page throws, or breaks its Content-Security-Policy. */
export function inTab(name, body) {
  test(name, { timeout: 60_000 }, async () => {
    const errors = [];
    const writes = [];
    const listeners = Object.entries({
      pageerror: (error) => errors.push(error.message),
      console: (line) => /Content.Security.Policy/.test(line.text()) && errors.push(line.text()),
      request: (request) => request.method() !== "GET" && writes.push(request),
      dialog: (dialog) => dialog.accept(),
    });
    for (const [event, listener] of listeners) tab.on(event, listener);
    try {
      await body({ page: tab, writes });
      assert.deepEqual(errors, []);
    } finally {
      for (const [event, listener] of listeners) tab.off(event, listener);
      await tab.unrouteAll({ behavior: "ignoreErrors" });
      await tab.goto("/healthz");
      await tab.evaluate(() => sessionStorage.clear());
    }
  });
}

export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const press = (within, name) => within.getByRole("button", { name }).click();
export const shownId = (page) => page.url().split("/").at(-1);
export const visit = (page, id) => page.goto(`/#/conversations/${id}`);

export async function example(page, about) {
  await page.goto("/");
  await press(page, about);
}

export async function say(page, text) {
  const box = page.getByRole("textbox", { name: "Message" });
  await box.fill(text);
  await box.press("Enter");
}

/** The terms of the description list in `within`, each with its description. */
export async function terms(within) {
  const rows = await within
    .locator("dl > div")
    .evaluateAll((all) => all.map((row) => [...row.children].map((it) => it.innerText)));
  return Object.fromEntries(rows);
}

/** A promise, and the function that resolves it. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { opened, open };
}
