// The designer's page: draws the state, and listens to the keyboard.
import { h } from "../shared/dom.js";
import { cards } from "./cards.js";
import { keysDialog } from "./dialogs.js";
import { redo, undo } from "./editing.js";
import { draw } from "./events.js";
import { openFirst, save } from "./files.js";
import { header } from "./header.js";
import { inspector } from "./inspector.js";
import { graphPanel } from "./graph_panel.js";
import { button } from "./parts.js";
import { projectTab } from "./project.js";
import { copyRunCommand, runTab } from "./run.js";
import { defaultsTab, toolsTab } from "./settings.js";
import { sourceTab } from "./source.js";
import { changes, isDirty, preference, show, state } from "./state.js";

const app = /** @type {Element} */ (document.querySelector("#app"));
const modal = /** @type {HTMLDialogElement} */ (document.querySelector("dialog"));

/** The agents that are suggested while the user types. Any other command line works too. */
const AGENTS = ["claude", "codex", "gemini", "opencode", "cursor", "grok", "kiro-cli"];

const GUIDE = [
  ["Add steps.", "Each gives a task to an agent or runs a command. Drag to reorder."],
  ["Connect them.", "A step reads earlier ones, and a check can send the work back."],
  ["Save and run.", "Your comments stay as they are. Copy the command from the Run tab."],
];

function pipelineTab() {
  const tips = GUIDE.map(([lead, rest], index) => h("li", {}, h("span", { class: "ordinal" }, index + 1), h("span", {}, h("b", {}, lead), " ", rest)));
  const guide = h("aside", { class: "guide", "data-tone": "accent" }, h("ol", {}, tips), button("Got it", () => preference.set("guide", "dismissed")));
  return h("div", { class: "workbench" }, preference.get("guide") !== "dismissed" && guide, h("div", { class: "columns" }, graphPanel(), cards(), inspector()));
}

/** @type {Record<string, { title: string, view: () => Element, needsForm?: boolean }>} */
const TABS = {
  pipeline: { title: "Pipeline", view: pipelineTab, needsForm: true },
  defaults: { title: "Defaults", view: defaultsTab, needsForm: true },
  tools: { title: "Skills & MCP", view: toolsTab, needsForm: true },
  source: { title: "Source", view: sourceTab },
  run: { title: "Run", view: runTab },
  project: { title: "New project", view: projectTab },
};

function unreadable() {
  const words = [h("h2", {}, "This file has a syntax error"), h("p", {}, "The forms come back once it is put right.")];
  return h("div", { class: "empty" }, words, button("Show the place", () => show({ tab: "source" }), { class: "button primary" }));
}

function page() {
  const { view, needsForm } = TABS[state.tab];
  return [
    header(Object.entries(TABS).map(([key, { title }]) => [key, title])),
    h("main", { "data-key": state.tab, role: "tabpanel" }, needsForm && state.config.value === null ? unreadable() : view()),
    h("datalist", { id: "agents" }, AGENTS.map((value) => h("option", { value }))),
  ];
}

/** The notice is drawn inside an open dialog, because the dialog would otherwise cover it. */
function notice() {
  const { toast } = state;
  return h("div", { role: "status", "data-key": "notice" }, toast && h("p", { class: "toast", "data-tone": toast.tone }, toast.text));
}

function render() {
  const { dataset } = document.documentElement;
  for (const name of ["theme", "density"]) dataset[name] = preference.get(name) ?? "";
  document.title = `${isDirty() ? "• " : ""}${state.file.path} · orca-flow`;
  const roomBefore = app.querySelector(".map")?.clientWidth;
  draw([
    [app, () => [...page(), !state.dialog && notice()]],
    [modal, () => (state.dialog ? [...state.dialog(), notice()] : [])],
  ]);
  if (state.dialog && !modal.open) modal.showModal();
  if (!state.dialog && modal.open) modal.close();
  if (state.focus && state.pending === 0) {
    const target = app.querySelector(state.focus);
    state.focus = null;
    if (target instanceof HTMLElement) target.focus();
    if (target instanceof HTMLInputElement) target.select();
  }
  // The graph is laid out for its column, whose width is known only after the first drawing.
  if (roomBefore === undefined && app.querySelector(".map")) render();
}

/** @type {Record<string, () => unknown>} */
const SHORTCUTS = { s: save, r: copyRunCommand, d: () => show({ tab: "run" }), "?": () => show({ dialog: keysDialog }) };

/** @param {KeyboardEvent} event */
function actionFor(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const key = event.key?.toLowerCase();
  if (state.dialog || event.altKey) return null;
  if (!event.ctrlKey && !event.metaKey) return target.matches("input:not(.switch), textarea, select") ? null : SHORTCUTS[key];
  if (key === "s") {
    // A name that is being typed takes effect only when its field loses the focus.
    if (target.matches("[data-own-undo]")) target.blur();
    return save;
  }
  if (target.matches("[data-own-undo]")) return null;
  return { z: event.shiftKey ? redo : undo, y: redo }[key];
}

document.addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});
modal.addEventListener("close", () => modal.open || show({ dialog: null }));
addEventListener("beforeunload", (event) => isDirty() && event.preventDefault());

await openFirst();
changes.addEventListener("change", render);
addEventListener("resize", render);
render();
