// The frame of a dialog, and the two dialogs that only inform: shortcuts and problems.
import { h } from "../shared/dom.js";
import { button, iconButton, problemNote } from "./parts.js";
import { TOOLS } from "./settings.js";
import { preference, show, state } from "./state.js";
import { idOf } from "./widgets.js";
/** @import { Child } from "../shared/dom.js" */
/** @import { Problem } from "./types.d.ts" */

const KEYS = [
  ["S", "Save"],
  ["R", "Copy the run command"],
  ["D", "Dry run"],
  ["?", "This list"],
  ["Ctrl S", "Save, also while typing (⌘ on a Mac)"],
  ["Ctrl Z", "Undo; with Shift, redo"],
  ["↑ ↓", "Choose a step"],
  ["Alt ↑ ↓", "Move the step"],
];

/**
 * @param {string} title
 * @param {Child[]} content
 * @param {Node[]} [actions]
 */
export function dialog(title, content, actions = []) {
  const close = iconButton("close", "Close", () => show({ dialog: null }));
  const header = h("header", { class: "line" }, h("h2", { id: "dialog-title" }, title), close);
  return [header, h("div", { class: "stack roomy", "data-key": title }, content), h("footer", { hidden: actions.length === 0 }, actions)];
}

export function keysDialog() {
  const rows = KEYS.flatMap(([keys, meaning]) => [h("dt", {}, keys.split(" ").map((key) => h("kbd", {}, key))), h("dd", {}, meaning)]);
  const guide = () => {
    Object.assign(state, { dialog: null, tab: "pipeline" });
    preference.set("guide", "shown");
  };
  return dialog("Keys", [h("dl", { class: "keys" }, rows)], [button("Show the guide", guide)]);
}

/** @param {Problem} problem Returns the tab on which this problem can be fixed. */
export function tabOf({ path: [section] }) {
  if (section === "pipeline") return "pipeline";
  if (TOOLS.has(`${section}`)) return "tools";
  return section === undefined ? "source" : "defaults";
}

/** @param {Problem} problem */
function goTo(problem) {
  const { path } = problem;
  const selected = path[0] === "pipeline" ? Number(path[1] ?? 0) : state.selected;
  const focus = `#${CSS.escape(idOf(typeof path.at(-1) === "number" ? path.slice(0, -1) : path))}`;
  state.sections.clear();
  show({ dialog: null, tab: tabOf(problem), showPrompt: false, selected, focus });
}

export function problemsDialog() {
  const rows = state.config.problems.map((problem) => button(problemNote(problem), () => goTo(problem), { class: null }));
  const about = h("p", { class: "muted" }, "An error stops a run and a warning does not. You can save with either.");
  return dialog("Problems", [about, h("div", { class: "stack" }, rows)]);
}
