// What all the runs add up to.

import { countChart, recoveryChart } from "./charts.js";
import { button, el, note, section } from "./dom.js";
import { duration, figure, plural, visible } from "./words.js";

/** @import { Data, Failure, Report } from "./types.js" */

/** @param {Report} report */
export function masthead(report) {
  const failures = report.failures.length;
  const [verdict, tone] =
    failures > 0
      ? [plural(failures, "failure"), "bad"]
      : report.complete
        ? ["All held", "good"]
        : ["Interrupted", "warn"];
  const facts = [
    failures > 0 && !report.complete && "interrupted",
    report.runs > 0 && `${plural(report.runs, "run")}${report.seeds ? ` (seeds ${report.seeds})` : ""}`,
    report.scripts > 0 && plural(report.scripts, "scripted run"),
    plural(report.events, "event"),
    report.drill
      ? `a drill of ${duration(report.wall_seconds)} against real processes`
      : `${duration(report.simulated_seconds)} simulated in ${duration(report.wall_seconds)}`,
  ];
  return el(
    "header",
    {},
    el("h1", {}, "handsim ", el("span", { class: `badge ${tone}` }, verdict)),
    note(facts.filter(Boolean).join(" · ")),
  );
}

/**
 * @param {Data} data
 * @param {(timeline: number) => void} open
 */
export function summary(data, open) {
  const { report } = data;
  return section(
    "h2",
    "Summary",
    note(`Store: ${report.store}. Digest: ${report.digest}.${report.bound ? ` Covered: ${report.bound}.` : ""}`),
    report.drill && note(report.drill.notes.join(" ")),
    report.failures.length > 0 &&
      section(
        "h3",
        "Failures",
        el(
          "ul",
          { class: "failures" },
          report.failures.map((failure) => failureItem(failure, data, open)),
        ),
      ),
    el(
      "div",
      { class: "cards" },
      section("h3", "Scenarios", scenarioTable(report)),
      section("h3", "Faults fired", countChart(report.faults, { meanings: data.faults, never: "Never fired" })),
      el(
        "div",
        {},
        section("h3", "Outcomes", note("Where each case came to rest."), countChart(report.outcomes)),
        section(
          "h3",
          "Recovery time",
          note("From a lost owner's last stored step to the next owner's first."),
          recoveryChart(report.recovery),
        ),
      ),
      report.drill
        ? section(
            "h3",
            "Cases judged",
            countChart(report.invariants),
            note(`Not judged: ${report.drill.not_judged.join(", ") || "none"}.`),
          )
        : section(
            "h3",
            "Probes",
            note("Rare situations reached, on a logarithmic scale."),
            countChart(report.probes, { meanings: data.probes, never: "Never reached", scale: Math.log1p }),
          ),
    ),
  );
}

/**
 * @param {Failure} failure
 * @param {Data} data
 * @param {(timeline: number) => void} open
 */
function failureItem({ scenario, invariant, message, replay }, { timelines }, open) {
  const index = timelines.findIndex((it) => it.scenario === scenario && it.violation?.invariant === invariant);
  const name = visible(`${scenario}: ${invariant}`);
  return el(
    "li",
    {},
    index < 0 ? el("strong", {}, name) : button(name, () => open(index), { class: "link" }),
    el("p", { class: "text" }, visible(message)),
    replay && el("code", {}, replay),
  );
}

/** @param {Report} report */
function scenarioTable(report) {
  /** @type {Record<string, string>} */
  const tones = { holds: "good", passes: "good", stale: "warn" };
  const rows = report.scenarios
    .toSorted((a, b) => Number(tones[a.verdict] === "good") - Number(tones[b.verdict] === "good"))
    .map(({ name, verdict, runs, failed_runs, unfired }) =>
      el(
        "tr",
        {},
        el("th", { scope: "row" }, visible(name), unfired && note(`No longer fire: ${unfired.join("; ")}`)),
        el("td", {}, el("span", { class: tones[verdict] ?? "bad" }, verdict)),
        el("td", { class: "figure" }, figure(runs)),
        el("td", { class: "figure" }, figure(failed_runs)),
      ),
    );
  const heads = ["scenario", "verdict", "runs", "failed"].map((name, index) =>
    el("th", { scope: "col", class: index > 1 && "figure" }, name),
  );
  return el("table", {}, el("thead", {}, el("tr", {}, heads)), el("tbody", {}, rows));
}
