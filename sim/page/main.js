// Unpacks the data and builds the page. The address names the timeline and the event, so it can be passed on.

import { button, el } from "./dom.js";
import { masthead, summary } from "./summary.js";
import { TimelineView } from "./timeline.js";
import { visible } from "./words.js";

/** @import { Data } from "./types.js" */

/** @returns {Promise<Data>} */
function unpack() {
  const letters = atob(document.getElementById("data")?.textContent ?? "");
  const bytes = new Uint8Array(letters.length);
  for (let index = 0; index < bytes.length; index += 1) bytes[index] = letters.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

/** @param {Data} data */
function build(data) {
  const { timelines } = data;
  const stage = el("section", { "aria-label": "Timeline", hidden: timelines.length === 0 });
  const names = timelines.map(({ scenario, title, violation }) =>
    visible(`${scenario}, ${title}${violation ? `: ${violation.invariant}` : ""}`),
  );
  const picker = el(
    "select",
    { "aria-label": "Run" },
    names.map((name) => el("option", {}, name)),
  );

  const open = (/** @type {number} */ index, /** @type {number | undefined} */ event = undefined) => {
    const timeline = timelines[index];
    if (!timeline) return;
    const view = new TimelineView(timeline, (number) => remember(index, number + timeline.offset));
    picker.selectedIndex = index;
    stage.replaceChildren(view.element);
    view.open(event && event - timeline.offset);
  };
  const choose = (/** @type {number} */ index) => {
    open(index);
    remember(index);
    scrollTo(0, 0);
  };
  const follow = () => {
    const address = new URLSearchParams(location.hash.slice(1));
    const index = Number(address.get("run")) - 1;
    if (timelines[index]) open(index, Number(address.get("event")) || undefined);
    else
      open(
        Math.max(
          0,
          timelines.findIndex((it) => it.violation),
        ),
      );
  };

  const [top, totals] = [masthead(data.report), summary(data, choose)];
  if (timelines.length > 0) {
    const toSummary = button("Summary ↓", () => totals.scrollIntoView(), { class: "link" });
    top.append(el("nav", {}, timelines.length > 1 ? picker : el("span", { title: names[0] }, names[0]), toSummary));
  }
  totals.classList.add("summary");
  document.body.replaceChildren(top, el("main", {}, stage, totals));
  picker.addEventListener("change", () => choose(picker.selectedIndex));
  addEventListener("hashchange", follow);
  follow();
}

/**
 * @param {number} index
 * @param {number} [event]
 */
function remember(index, event) {
  history.replaceState(null, "", `#run=${index + 1}${event ? `&event=${event}` : ""}`);
}

const plain = document.getElementById("plain");
plain?.remove();
try {
  build(await unpack());
} catch (error) {
  document.body.replaceChildren(el("p", {}, `This page could not be drawn: ${error}`), plain ?? "");
  throw error;
}
