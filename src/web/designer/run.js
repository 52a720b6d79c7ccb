// The Run tab: the command to copy, and a dry run of the config as it stands.
import { h } from "../shared/dom.js";
import { call, latestReply } from "./api.js";
import { enqueue } from "./editing.js";
import { labelled, select, textInput, toggle } from "./inputs.js";
import { badge, commandLine, copy, panel } from "./parts.js";
import { isDirty, show, state, steps } from "./state.js";

const dryRun = latestReply(show);

/** Returns the run that the user has described, in the form that the server takes. */
export function runDraft() {
  const { objective, from, agent, manual, enable } = state.trial;
  const off = steps().flatMap(({ id, written }) => (written.enabled === false ? id : []));
  const agents = agent.trim() ? [`*=${agent.trim()}`] : [];
  const options = { from: from || null, agents, manual, enable: enable.filter((id) => off.includes(id)) };
  return { path: state.file.path, text: state.config.text, objective, options };
}

export function copyRunCommand() {
  return enqueue(async () => copy((await call("dry-run", runDraft())).command));
}

/** @param {Partial<typeof state.trial>} updates */
function choose(updates) {
  show({ trial: { ...state.trial, ...updates } });
}

/** @param {number} rows */
export function objectiveInput(rows) {
  const attributes = { id: "objective", rows, placeholder: "Build a login page", "data-own-undo": true };
  const input = textInput(state.trial.objective, (objective) => choose({ objective }), attributes);
  return labelled({ id: "objective", title: "Objective", wide: true }, input);
}

function choices() {
  const { from, agent, manual, enable } = state.trial;
  const starts = [["", "The beginning"], ...steps().map(({ id, title }) => [id, title])];
  const swap = { id: "swap", list: "agents", placeholder: "As configured", "data-own-undo": true };
  const extras = steps().flatMap(({ id, index, title, written }) => {
    const flipped = (/** @type {boolean} */ on) => choose({ enable: on ? [...enable, id] : enable.filter((other) => other !== id) });
    const about = { id: `enable-${index}`, title: `With ${title}`, help: "This step is off in the config." };
    return written.enabled === false ? labelled(about, toggle(enable.includes(id), flipped, { id: about.id })) : [];
  });
  return h(
    "div",
    { class: "form" },
    objectiveInput(2),
    labelled({ id: "from", title: "Start at" }, select(from, starts, (id) => choose({ from: id }), { id: "from" })),
    labelled({ id: "swap", title: "One agent for every step" }, textInput(agent, (text) => choose({ agent: text }), swap)),
    labelled({ id: "manual", title: "Manual mode", help: "Gates and interviews wait for you." }, toggle(manual, (on) => choose({ manual: on }), { id: "manual" })),
    extras,
  );
}

export function runTab() {
  const result = dryRun("dry-run", runDraft());
  const unsaved = (isDirty() || !state.file.version) && h("p", { class: "line" }, badge("warn", "Save first"), "The command runs the file as it is on disk.");
  const lines = `${result?.output ?? ""}`.split("\n").map((line) => h("span", {}, line));
  const verdict = result && (result.code === 0 ? badge("good", "Ready to run") : badge("bad", "It would be refused"));
  return h(
    "div",
    { class: "sheet" },
    panel("Run it", "Paste the command into a terminal in your project. The designer never starts a run.", h("div", { class: "stack roomy" }, choices(), commandLine(result?.command ?? ""), unsaved)),
    panel("Dry run", "The plan that the engine makes of what you see here, saved or not.", h("div", { class: "stack" }, verdict, h("pre", { class: "output", "data-key": "output" }, lines))),
  );
}
