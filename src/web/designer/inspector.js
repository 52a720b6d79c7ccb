// The selected step: its form, or the prompt that its agent will get.
import { h } from "../shared/dom.js";
import { latestReply } from "./api.js";
import { addStep } from "./cards.js";
import { edit } from "./editing.js";
import { fieldsOf, form, grouped, otherProblems } from "./form.js";
import { badge, button, copy, icon, iconButton, problemBadge, segments } from "./parts.js";
import { objectiveInput, runDraft } from "./run.js";
import { problemsAt, selectedStep, show, state, toast, valueAt } from "./state.js";
/** @import { Step } from "./state.js" */
/** @import { Edit, Field } from "./types.d.ts" */

/** The sections that come first, and start open. */
const MAIN = ["Step", "Work", "Agent", "Files", "Order", "Checks"];
const FOR_AGENTS = ["Agent", "Tools"];

const prompt = latestReply(show);

/** @param {Field} field */
const isSet = (field) => valueAt(field.path) != null;

/** @param {Step} step Returns this step's fields, without unset fields that do not apply to its kind. */
function relevantFields({ index, written, id, plan }) {
  const schema = state.project.schema.properties?.pipeline.items ?? {};
  const inherited = { ...valueAt(["defaults"]), title: id, writes: plan?.writes, maxRetries: plan?.max_retries };
  const isCommand = written.run != null;
  return fieldsOf(["pipeline", index], schema, inherited).filter((field) => {
    const [key, group] = [field.path.at(-1), field.schema["x-group"] ?? ""];
    const isIdle = isCommand ? key === "spec" || FOR_AGENTS.includes(group) : key === "run";
    return isSet(field) || !(isIdle || (key === "pick" && !written.candidates));
  });
}

/** @param {Step} step */
function kindSwitch({ index, written }) {
  /** @type {(gone: string[], added: string) => unknown} */
  const become = (gone, added) =>
    edit(() => [
      { op: "set", path: ["pipeline", index, added], value: written[added] ?? "" },
      ...gone.map((key) => /** @type {Edit} */ ({ op: "remove", path: ["pipeline", index, key] })),
    ]);
  return segments("Done by", [
    ["An agent", written.run == null, () => become(["run"], "spec")],
    ["A command", written.run != null, () => become(["spec", "agent"], "run")],
  ]);
}

/** @param {Step} step */
function settings(step) {
  const fields = relevantFields(step);
  const groups = grouped(fields);
  const sections = [...new Set([...MAIN, ...groups.keys()])].flatMap((name) => {
    const own = groups.get(name);
    if (!own) return [];
    const problems = own.flatMap((field) => problemsAt(field.path));
    const count = own.filter(isSet).length;
    const open = state.sections.get(name) ?? (MAIN.includes(name) || count > 0 || problems.length > 0);
    const flip = () => show({ sections: state.sections.set(name, !open) });
    const summary = !open && (problemBadge(problems) ?? (count > 0 && badge("accent", `${count} set`)));
    const heading = button([icon("down"), name, summary], flip, { class: "fold", "aria-expanded": `${open}` });
    const header = h("header", { class: "line" }, h("h3", {}, heading), open && name === "Work" && kindSwitch(step));
    return h("section", { class: "section", "data-key": name }, header, open && form(own));
  });
  return [otherProblems(["pipeline", step.index], fields), ...sections];
}

/** @param {Step} step */
function preview({ id, written }) {
  const text = prompt("prompt", { ...runDraft(), step: id }) ?? "";
  const given = written.forEach || written.candidates ? "What its first worker is given, with whole paths in a run." : "What the agent is given on its first attempt.";
  const about = written.run == null ? given : "The command that runs.";
  const caption = h("div", { class: "line" }, h("p", { class: "muted" }, about), button([icon("copy"), "Copy"], () => copy(text)));
  return [h("div", { class: "section stack", "data-key": "prompt" }, objectiveInput(1), caption, h("pre", { class: "output prompt" }, text))];
}

export function inspector() {
  const step = selectedStep();
  if (!step) {
    const words = [h("h2", {}, "No steps yet"), h("p", {}, "A step gives one task to an agent, or runs one command.")];
    const add = button([icon("plus"), "Add the first step"], () => addStep("step", { spec: "" }), { class: "button primary" });
    return h("section", { class: "card inspector" }, h("div", { class: "empty" }, words, add));
  }
  const duplicate = () => {
    const fields = Object.entries(step.written).filter(([key]) => key !== "id");
    const own = step.written.writes ? { writes: `${step.written.writes}`.replace(/(\.\w+)?$/, "-copy$1") } : {};
    addStep(`${step.id}-copy`, { ...Object.fromEntries(fields), ...own });
  };
  const remove = async () => {
    await edit(() => [{ op: "remove", path: ["pipeline", step.index] }]);
    toast(`Removed ${step.title}. Undo brings it back.`);
  };
  const header = h(
    "header",
    { class: "line" },
    h("h2", { class: "clip" }, step.title),
    segments("View", [
      ["Settings", !state.showPrompt, () => show({ showPrompt: false })],
      ["Prompt", state.showPrompt, () => show({ showPrompt: true })],
    ]),
    iconButton("copy", "Duplicate step", duplicate),
    iconButton("trash", "Remove step", remove),
  );
  const body = h("div", { class: "body", "data-key": `${step.index} ${state.showPrompt}` }, state.showPrompt ? preview(step) : settings(step));
  return h("section", { class: "card inspector", "aria-label": "Selected step" }, header, body);
}
