// The panels for the run's artifacts and for its token usage by step.
import { h } from "../shared/dom.js";
import { age, compact, dollars, fileSize, plural } from "../shared/format.js";
import { icon, panel } from "../shared/parts.js";

/** @import { Child } from "../shared/dom.js" */
/** @import { Run } from "./run.js" */
/** @import { Usage } from "../shared/types.js" */

/** @param {Run} run */
export function artifacts(run) {
  const places = new Map(run.steps.map((step, place) => [step.id, place]));
  const files = run.index.files.toSorted(
    (a, b) => (places.get(a.step) ?? 0) - (places.get(b.step) ?? 0),
  );
  const rows = files.map(({ path, bytes, mtime }) => {
    const facts = [fileSize(bytes), age(Date.now() - mtime)].map((fact) =>
      h("span", { class: "muted" }, fact),
    );
    const opens = h(
      "button",
      { "data-file": path, title: path },
      icon("file"),
      h("span", { class: "clip" }, path),
      facts,
    );
    return h("li", { "data-key": path }, opens);
  });
  const list =
    rows.length > 0
      ? h("ul", { class: "files scroller" }, rows)
      : h("p", { class: "empty" }, run.isLive ? "None yet" : "None to show");
  return panel("Artifacts", rows.length > 0 && plural(rows.length, "file"), list);
}

/**
 * @param {Child} name
 * @param {Usage | null | undefined} usage
 * @param {Run["attempts"]} attempts
 */
function usageRow(name, usage, attempts) {
  const isPartial = !!usage && attempts.some((attempt) => !attempt.isCommand && !attempt.usage);
  const doubt = isPartial && h("span", { class: "muted" }, " · partial");
  const heading = h("th", { scope: "row" }, name, doubt);
  if (!usage) return h("tr", {}, heading, h("td", { colspan: 6, class: "muted" }, "unknown"));
  const counts = [usage.in, usage.out, usage.cacheRead, usage.cacheWrite, usage.total];
  const cells = counts.map((count) => h("td", { title: count.toLocaleString() }, compact(count)));
  return h(
    "tr",
    { title: usage.note || null },
    heading,
    cells,
    h("td", {}, usage.usd == null ? "–" : dollars(usage.usd)),
  );
}

/** @param {Run} run */
export function spending(run) {
  const steps = run.steps.filter((step) =>
    run.attemptsOf(step.id).some((attempt) => !attempt.isCommand),
  );
  if (steps.length === 0) return false;
  const headings = ["Step", "In", "Out", "Cache read", "Cache write", "Total", "Cost"];
  const table = h(
    "table",
    { class: "usage" },
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        headings.map((heading) => h("th", { scope: "col" }, heading)),
      ),
    ),
    h(
      "tbody",
      {},
      steps.map(({ id, usage }) =>
        usageRow(h("button", { "data-step": id }, id), usage, run.attemptsOf(id)),
      ),
    ),
    h("tfoot", {}, usageRow("Total", run.usage, run.attempts)),
  );
  return panel(
    "Tokens",
    run.usage?.usd != null && "costs are estimates",
    h("div", { class: "scroller" }, table),
  );
}
