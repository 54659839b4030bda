// An answer, with its citations and its gaps.

/** @import { Citation, Publication } from "./types.js" */
import { el, prose } from "./dom.js";

/** @param {Publication} publication */
export function publicationCard({ content, citations, gaps, deleted, revision, digest }) {
  return el(
    "section",
    { class: "answer", "aria-label": "Answer" },
    deleted ? el("p", { class: "erased" }, "This answer was deleted.") : prose(content),
    gaps.map((tool) =>
      el(
        "p",
        { class: "notice gap" },
        el("strong", {}, "Evidence gap. "),
        el("code", {}, tool),
        " stayed down, so this answer lacks what it would have said.",
      ),
    ),
    citations.length > 0 && el("ol", { class: "citations", "aria-label": "Citations" }, citations.map(citationItem)),
    el("p", { class: "fine" }, `Revision ${revision} · digest `, el("code", { title: digest }, digest.slice(0, 12))),
  );
}

/** @param {Citation} citation */
function citationItem({ id, source, dataDate, opens, passage }) {
  const name = el(
    "span",
    { title: id },
    el("strong", {}, source),
    dataDate ? ` · data of ${dataDate}` : " · no data date",
  );
  if (!opens || passage === null) {
    const why = opens ? "Passage is not at hand" : "Passage does not open";
    return el("li", {}, el("div", { class: "cited" }, name, el("span", { class: "fine" }, why)));
  }
  const summary = el("summary", { class: "cited" }, name, el("span", { class: "opens" }, "Passage opens"));
  return el("li", {}, el("details", {}, summary, el("blockquote", {}, prose(passage))));
}
