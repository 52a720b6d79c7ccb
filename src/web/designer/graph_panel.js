// The pipeline as a graph: what waits for what, the fix rounds, and what the selected step reads.
import { h } from "../shared/dom.js";
import { drawGraph } from "../shared/graph.js";
import { FOCUS_CARD } from "./cards.js";
import { button, problemBadge } from "./parts.js";
import { preference, problemsAt, selectedStep, show, steps } from "./state.js";

const PADDING = 24;
/** A graph that is too wide shrinks down to this factor, and then scrolls. */
const LEAST_ZOOM = 0.7;

export function graphPanel() {
  const selected = selectedStep();
  const boxes = steps().map((step) => {
    const { id, index, plan, title } = step;
    const isInput = !!selected?.plan?.reads.includes(id);
    const content = button(
      [h("span", { class: "name" }, title), problemBadge(problemsAt(["pipeline", index]))],
      () => show({ selected: index, focus: FOCUS_CARD }),
      {
        class: `node${plan?.selection === "selected" ? "" : " off"}${isInput ? " input" : ""}`,
        title: isInput ? `${selected?.title} reads ${plan?.writes}` : title,
        "aria-current": index === selected?.index && "step",
        // Keyboard users select a step through the cards.
        tabindex: -1,
      },
    );
    const loop = plan?.on_fail_goto ? { to: plan.on_fail_goto, label: `×${plan.max_retries}`, taken: index === selected?.index } : null;
    return { id, after: plan?.after ?? [], content, loop };
  });
  const room = (document.querySelector(".map")?.clientWidth ?? 380) - PADDING;
  const height = preference.get("density") === "compact" ? 34 : 44;
  const graph = drawGraph(boxes, room, height);
  graph.style.zoom = `${Math.min(1, Math.max(LEAST_ZOOM, (room + PADDING / 2) / parseFloat(graph.style.width)))}`;
  const empty = h("p", { class: "empty" }, "The graph of your steps appears here.");
  const keys = [["input", "Read by the selected step"], ["loop", "Fix round"]];
  return h(
    "section",
    { class: "card map", "aria-label": "Graph" },
    h("div", { class: "canvas" }, boxes.length > 0 ? graph : empty),
    h("footer", {}, keys.map(([kind, text]) => h("span", { class: `key ${kind}` }, text))),
  );
}
