// Opens, creates and saves configs. The user is asked before unsaved work is lost.
import { h } from "../shared/dom.js";
import { RequestError, call } from "./api.js";
import { dialog } from "./dialogs.js";
import { analyse, forgetHistory, enqueue } from "./editing.js";
import { on } from "./events.js";
import { labelled, textInput } from "./inputs.js";
import { badge, button, icon } from "./parts.js";
import { freeName, isDirty, show, state, toast } from "./state.js";

const SUFFIX = ".config.json";
const BLANK = '{\n  "defaults": { "agent": ["claude", "codex", "gemini", "opencode"] },\n  "pipeline": []\n}\n';

/** @param {string} path The Node kit installs its templates in a folder of their own. */
const isTemplate = (path) => path.startsWith("workflow-template/");

/** @typedef {{ name: string, about: string, text: string }} Template */

/** @returns {Template[]} The first line of a built-in pipeline says what it is for. */
export function builtIns() {
  return state.project.builtIns.map(({ name, text }) => ({ name, text, about: text.match(/^\/\/ (.*)/)?.[1] ?? "" }));
}

/**
 * @param {Template[]} templates
 * @param {string} chosen
 * @param {(name: string) => unknown} choose
 */
export function templatePicker(templates, chosen, choose) {
  const tiles = templates.map(({ name, about }) =>
    button([h("b", {}, name), h("span", {}, about)], () => choose(name), { class: "tile", title: about, "aria-pressed": `${name === chosen}` }),
  );
  return labelled({ id: "templates", title: "Start from" }, h("div", { class: "tiles", role: "group", "aria-label": "Start from" }, tiles));
}

/** @param {typeof state.file} file */
async function showFile(file) {
  const config = await analyse(file.text);
  forgetHistory();
  const selected = Math.max(0, config.steps.findIndex((step) => step.selection === "selected"));
  const trial = { ...state.trial, from: "", enable: [] };
  Object.assign(state, { file, config, selected, trial, dialog: null, resetFields: true });
  state.tab = config.value === null ? "source" : "pipeline";
}

/** @param {string} path */
function open(path) {
  return enqueue(async () => showFile({ path, ...(await call(`config?path=${encodeURIComponent(path)}`)) }));
}

/** Opens the default config, or else another config of the project, or else an unsaved built-in. */
export async function openFirst() {
  const { configs, defaultConfig } = state.project;
  if (configs.length > 0) await open(configs.includes(defaultConfig) ? defaultConfig : configs[0]);
  if (state.file.path) return;
  const path = configs.includes(defaultConfig) ? freePath("pipeline") : defaultConfig;
  await enqueue(() => showFile({ path, version: null, text: builtIns()[0].text }));
}

/** @param {string} stem */
function freePath(stem) {
  return freeName(stem, state.project.configs.map((path) => path.replace(SUFFIX, ""))) + SUFFIX;
}

/** @param {() => unknown} proceed Is called when there is no unsaved work left. */
function confirmLeaving(proceed) {
  if (!isDirty()) return proceed();
  const saveFirst = async () => {
    await save();
    if (!isDirty()) proceed();
  };
  const actions = () => [button("Discard them", proceed), button("Save them", saveFirst, { class: "button primary" })];
  return show({ dialog: () => dialog("Unsaved changes", [h("p", {}, `Your changes to ${state.file.path} are not saved.`)], actions()) });
}

/** @param {string} [copyPath] Saves under this new name instead. */
export function save(copyPath) {
  return enqueue(async () => {
    const target = copyPath ? { path: copyPath, version: null } : state.file;
    const file = { ...target, text: state.config.text };
    try {
      state.file = { ...file, ...(await call("save", file)) };
    } catch (error) {
      if (!(error instanceof RequestError && error.status === 409)) throw error;
      state.project = await call("state");
      state.dialog = conflict;
      return;
    }
    state.project = await call("state");
    if (state.dialog === conflict) state.dialog = null;
    toast(`Saved ${file.path}`);
  });
}

function conflict() {
  const { path } = state.file;
  const copyPath = freePath(`${path.replace(/(\.config)?\.json5?$/, "")}-mine`);
  return dialog(
    "The file has changed on disk",
    [h("p", {}, `Something else has changed ${path}, so nothing was saved. You can keep your version as ${copyPath}.`)],
    [button("Discard mine and reload", () => open(path)), button("Save mine as a copy", () => save(copyPath), { class: "button primary" })],
  );
}

export function chooseFile() {
  const draft = { name: "", template: "Blank" };
  const templates = [
    { name: "Blank", about: "No steps yet.", text: BLANK },
    { name: "A copy", about: `Of ${state.file.path}, as you see it now.`, text: state.config.text },
    ...builtIns(),
  ];
  /** @param {Partial<typeof draft>} updates */
  const choose = (updates) => Object.assign(draft, updates) && show();
  const content = () => {
    const { configs, defaultConfig } = state.project;
    const name = draft.name.trim();
    const suggested = configs.includes(defaultConfig) ? freePath("pipeline") : defaultConfig;
    const path = name ? name.replace(/(\.config)?(\.json)?$/, name.endsWith(".json5") ? "" : SUFFIX) : suggested;
    const text = templates.find((template) => template.name === draft.template)?.text ?? BLANK;
    const create = () =>
      enqueue(async () => {
        const { version } = await call("save", { path, text });
        state.project = await call("state");
        await showFile({ path, version, text });
      });
    /** @param {Event} event */
    const submit = (event) => {
      event.preventDefault();
      // A copy includes the unsaved changes.
      return text === state.config.text ? create() : confirmLeaving(create);
    };
    const files = configs.map((own) => {
      const words = [icon("file"), h("span", { class: "clip" }, own), own === defaultConfig && badge("accent", "default"), isTemplate(own) && badge("muted", "template")];
      return button(words, () => confirmLeaving(() => open(own)), { class: "file", "aria-current": own === state.file.path && "true" });
    });
    const nameField = textInput(draft.name, (typed) => choose({ name: typed }), { id: "name", placeholder: suggested.replace(SUFFIX, "") });
    const creation = h(
      "form",
      { class: "stack roomy", ...on({ submit }) },
      h("h3", {}, "A new pipeline"),
      templatePicker(templates, draft.template, (template) => choose({ template })),
      labelled({ id: "name", title: "Name", aside: `.orca/${path}` }, h("div", { class: "line" }, nameField, h("button", { class: "button primary" }, "Create"))),
    );
    return dialog("Pipelines", [files.length > 0 && h("div", { class: "files" }, files), creation]);
  };
  return enqueue(async () => void Object.assign(state, { project: await call("state"), dialog: content }));
}
