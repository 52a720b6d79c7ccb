// The list of steps: add, choose and reorder, by mouse or keyboard.
import { h } from "../shared/dom.js";
import { edit } from "./editing.js";
import { on } from "./events.js";
import { badge, button, icon, problemBadge } from "./parts.js";
import { freeName, problemsAt, selectedStep, show, state, steps } from "./state.js";
/** @import { Step } from "./state.js" */
/** @import { Json } from "./types.d.ts" */

export const FOCUS_CARD = ".step[aria-selected=true]";

/** @type {{ from: number, over: number } | null} */
let drag = null;

/**
 * Adds a step below the selected step, and selects its id so that the user can type over it.
 * @param {string} stem
 * @param {Json} fields
 */
export function addStep(stem, fields) {
  let index = 0;
  const edits = () => {
    index = (selectedStep()?.index ?? -1) + 1;
    const id = freeName(stem, steps().map((step) => step.id));
    return [{ op: /** @type {const} */ ("insert"), path: ["pipeline", index], value: { id, ...fields } }];
  };
  edit(edits, () => ({ selected: index, showPrompt: false, focus: `#field-pipeline-${index}-id` }));
}

/** @param {() => (number | undefined)[]} places Gives the old and the new index when the edit runs. */
function move(places) {
  let selected = state.selected;
  const edits = () => {
    const [from, to] = places();
    if (from === undefined || to === undefined) return [];
    selected = to;
    return [{ op: /** @type {const} */ ("move"), path: ["pipeline", from], to }];
  };
  edit(edits, () => ({ selected, focus: FOCUS_CARD }));
}

/** @param {number} offset */
function neighbour(offset) {
  const [all, here] = [steps(), selectedStep()?.index];
  return all[all.findIndex((step) => step.index === here) + offset]?.index;
}

/** @param {KeyboardEvent} event */
function keydown(event) {
  const offset = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!offset) return;
  event.preventDefault();
  if (event.altKey) move(() => [selectedStep()?.index, neighbour(offset)]);
  else show({ selected: neighbour(offset) ?? state.selected, focus: FOCUS_CARD });
}

/** @param {Step} step Describes the agent or command of this step. */
function worker({ plan, written }) {
  const { agent, argv, shell } = plan?.work ?? {};
  const [first, ...others] = agent?.agents.map(({ command }) => command[0]) ?? [];
  const text = first === "?" ? "no agent" : (first ?? argv?.join(" ") ?? shell);
  const more = others.length > 0 && h("span", { title: `Then ${others.join(", ")}` }, `+${others.length}`);
  return h("span", { class: "worker" }, icon(written.run == null ? "agent" : "command"), h("span", { class: "clip" }, text), more);
}

/** @param {Step} step */
function marks({ written }) {
  return [
    written.enabled === false && badge("muted", "off"),
    written.standby === true && badge("muted", "standby"),
    !!written.parallelWith && badge("accent", "parallel"),
    !!written.forEach && badge("accent", "for each"),
    !!written.candidates && badge("accent", `${written.candidates} candidates`),
    written.gate === true && badge("warn", "gate"),
    !!written.onFailGoto && badge("loop", icon("undo"), h("span", { class: "clip" }, `${written.onFailGoto}`)),
  ];
}

/** @param {number} index */
function dragging(index) {
  return {
    /** @param {DragEvent} event */
    dragstart(event) {
      event.dataTransfer?.setData("application/x-step", `${index}`);
      drag = { from: index, over: index };
    },
    /** @param {DragEvent} event */
    dragover(event) {
      if (!drag) return;
      event.preventDefault();
      if (drag.over === index) return;
      drag.over = index;
      show();
    },
    drop() {
      const from = drag?.from;
      drag = null;
      move(() => [from, index]);
    },
    dragend() {
      drag = null;
      show();
    },
  };
}

export function cards() {
  const selected = selectedStep()?.index;
  const items = steps().map((step, place) => {
    const { index } = step;
    const attributes = {
      class: step.written.enabled === false ? "card step off" : "card step",
      role: "option",
      draggable: "true",
      tabindex: index === selected ? 0 : -1,
      "aria-selected": `${index === selected}`,
      "data-drop": drag?.over === index && drag.from !== index && (drag.from < index ? "below" : "above"),
      ...on({ click: () => show({ selected: index }), keydown, ...dragging(index) }),
    };
    const handle = h("span", { class: "ordinal" }, h("span", {}, place + 1), icon("grip"));
    const heading = h("div", { class: "line" }, h("b", { class: "clip" }, step.title), problemBadge(problemsAt(["pipeline", index])));
    return h("li", attributes, handle, heading, h("div", { class: "line facts" }, worker(step), marks(step)));
  });
  const add = button([icon("plus"), "Add step"], () => addStep("step", { spec: "" }));
  return h(
    "section",
    { class: "cards" },
    h("header", { class: "line" }, h("h2", {}, "Steps"), add),
    h("ol", { role: "listbox", "aria-label": "Steps" }, items),
  );
}
