// The state of the page, and the functions that read it.
import { call } from "./api.js";
/** @import { Analysis, Json, Path, Project } from "./types.d.ts" */

export const state = {
  /** @type {Project} */
  project: await call("state"),
  /** The open file. A file that was never saved has no version. */
  file: { path: "", version: /** @type {string | null} */ (null), text: "" },
  /** @type {Analysis} */
  config: { text: "", value: {}, problems: [], steps: [] },
  tab: "pipeline",
  /** An index into the config's pipeline. */
  selected: 0,
  showPrompt: false,
  /** @type {Map<string, boolean>} The sections that the user opened or closed. */
  sections: new Map(),
  trial: { objective: "", from: "", agent: "", manual: false, enable: /** @type {string[]} */ ([]) },
  /** @type {(() => Node[]) | null} */
  dialog: null,
  /** @type {{ text: string, tone: string } | null} */
  toast: null,
  /** The number of unanswered changes. Until the answers arrive, the fields are newer than the config. */
  pending: 0,
  /** @type {string | null} Selects the element that gets the focus after the next drawing. */
  focus: null,
  /** After the next drawing, even the field that has the focus shows the config's value. */
  resetFields: false,
};

export const changes = new EventTarget();

/** @param {Partial<typeof state>} [updates] Changes the state and draws the page. */
export function show(updates) {
  Object.assign(state, updates);
  changes.dispatchEvent(new Event("change"));
}

/**
 * @param {string} text
 * @param {string} [tone]
 */
export function toast(text, tone = "good") {
  const shown = { text, tone };
  show({ toast: shown });
  setTimeout(() => state.toast === shown && show({ toast: null }), tone === "good" ? 2500 : 8000);
}

export function isDirty() {
  return state.config.text !== state.file.text;
}

/**
 * @param {Json} value
 * @returns {value is Record<string, Json>}
 */
export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * @param {Path} path
 * @param {Analysis} [config]
 * @returns {Json}
 */
export function valueAt(path, config = state.config) {
  return path.reduce((value, key) => (value && Object.hasOwn(value, key) ? value[key] : undefined), config.value);
}

/** Returns the entries of the pipeline that are steps, each with its step in the plan. */
export function steps() {
  const planned = new Map(state.config.steps.map((step) => [step.id, step]));
  const entries = valueAt(["pipeline"]);
  return (Array.isArray(entries) ? entries : []).flatMap((written, index) => {
    if (!isObject(written) || Object.keys(written).length === 0) return [];
    const id = `${written.id ?? ""}`;
    return [{ index, id, written, title: `${written.title || id || "Unnamed step"}`, plan: planned.get(id) }];
  });
}

/** @typedef {ReturnType<typeof steps>[number]} Step */

export function selectedStep() {
  const all = steps();
  return all.find((step) => step.index >= state.selected) ?? all.at(-1);
}

/** @param {Path} path Returns the problems at or below this path. */
export function problemsAt(path) {
  return state.config.problems.filter((problem) => path.every((key, depth) => problem.path[depth] === key));
}

/**
 * Returns `stem`, or else the first free name of `stem-2`, `stem-3` and so on.
 * @param {string} stem
 * @param {string[]} taken
 */
export function freeName(stem, taken) {
  let name = stem;
  for (let count = 2; taken.includes(name); count += 1) name = `${stem}-${count}`;
  return name;
}

/** Display settings, which the browser remembers. */
export const preference = {
  /** @param {string} name */
  get: (name) => localStorage.getItem(`orca-flow.${name}`),
  /** @type {(name: string, value: string) => void} */
  set(name, value) {
    localStorage.setItem(`orca-flow.${name}`, value);
    show();
  },
};
