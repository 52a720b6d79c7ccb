// Applies changes to the open config in order, with undo. The server rewrites the text.
import { RequestError, call } from "./api.js";
import { show, state, toast, valueAt } from "./state.js";
/** @import { Analysis, Edit, Json, Path } from "./types.d.ts" */

/** After a longer pause, typing starts a new undo step. */
const PAUSE_MS = 2000;

/** @typedef {{ config: Analysis, selected: number }} Moment */
export const history = { past: /** @type {Moment[]} */ ([]), future: /** @type {Moment[]} */ ([]) };

/**
 * The field that is being changed. Each keystroke edits the text as it was before the first, so a
 * field that is emptied and typed anew keeps its place and its comments.
 * @type {{ key: string, base: Analysis, until: number } | null}
 */
let typedField = null;
let queue = Promise.resolve();

/** @param {number} change How much the number of pending changes goes up or down. */
function countPending(change) {
  state.pending += change;
  document.body.setAttribute("aria-busy", `${state.pending > 0}`);
}

/** @param {() => Promise<void> | void} work Runs after all work that was queued before. */
export function enqueue(work) {
  countPending(1);
  queue = queue
    .then(work)
    .catch((error) => {
      if (!(error instanceof RequestError)) return reportError(error);
      state.resetFields = true;
      toast(error.message, "bad");
    })
    .then(() => {
      countPending(-1);
      show();
    });
  return queue;
}

/**
 * @param {string} text
 * @param {Edit[]} edits
 * @returns {Promise<Analysis>}
 */
export function analyse(text, edits = []) {
  return call("edit", { text, edits });
}

/**
 * @param {Analysis} config
 * @param {string} [key] Names the field, if more keystrokes may continue this change.
 * @param {boolean} [unfinished] The change continues however long the user pauses.
 */
function commit(config, key, unfinished) {
  const base = baseFor(key);
  if (base === state.config && config.text === base.text) return;
  if (history.past.at(-1)?.config !== base) history.past.push({ config: base, selected: state.selected });
  if (config.text === base.text) history.past.pop();
  history.future = [];
  typedField = key ? { key, base, until: unfinished ? Infinity : Date.now() + PAUSE_MS } : null;
  state.config = config;
}

/** @param {string} [key] */
function baseFor(key) {
  if (typedField && (typedField.key !== key || typedField.until < Date.now())) typedField = null;
  return typedField?.base ?? state.config;
}

/**
 * @param {() => Edit[]} edits Is called when all earlier edits have been applied.
 * @param {() => Partial<typeof state>} [then] Gives the changes to the state that go with the edits.
 */
export function edit(edits, then) {
  return enqueue(async () => {
    commit(await analyse(state.config.text, edits()));
    Object.assign(state, then?.());
  });
}

/**
 * Gives a field a new value; `undefined` removes it.
 * @param {Path} path
 * @param {(present: Json, original: Json) => Json} next `original` is the value before the user began to type.
 */
export function update(path, next) {
  return enqueue(async () => {
    const key = JSON.stringify(path);
    const base = baseFor(key);
    const value = next(valueAt(path), valueAt(path, base));
    const config = await analyse(base.text, [value === undefined ? { op: "remove", path } : { op: "set", path, value }]);
    commit(config, key, value === undefined);
  });
}

/** @param {string} text The whole file, as typed in the Source tab. */
export function replaceText(text) {
  return enqueue(async () => commit(await analyse(text), "source"));
}

/**
 * @param {"past" | "future"} from
 * @param {"past" | "future"} to
 */
function moveInHistory(from, to) {
  return enqueue(() => {
    const moment = history[from].pop();
    if (!moment) return;
    history[to].push({ config: state.config, selected: state.selected });
    typedField = null;
    Object.assign(state, moment, { resetFields: true });
  });
}

export const undo = () => moveInHistory("past", "future");
export const redo = () => moveInHistory("future", "past");

export function forgetHistory() {
  Object.assign(history, { past: [], future: [] });
  typedField = null;
}
