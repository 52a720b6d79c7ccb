// The tabs for what is not a step: defaults and budget, skills and servers.
import { h } from "../shared/dom.js";
import { entries, fieldsOf, form, grouped, otherProblems } from "./form.js";
import { panel } from "./parts.js";
import { state } from "./state.js";
/** @import { Field } from "./types.d.ts" */

/** The sections that the Tools tab shows, and the word for one entry of each. */
export const TOOLS = new Map([["skills", "a skill"], ["mcpServers", "a server"]]);

/** @type {Record<string, string>} */
const ABOUT = {
  Run: "How the pipeline as a whole behaves.",
  Worktree: "Where a run works.",
  Agent: "For every step that names none of its own.",
  "Fan-out": "For steps with several workers.",
  Limits: "Times and retries. A step may set its own.",
  Other: "Accepted for the Node kit's sake.",
};

const topFields = () => fieldsOf([], state.project.schema);

/** @param {Field[]} fields */
function groupPanels(fields) {
  return [...grouped(fields)].map(([name, own]) => panel(name, ABOUT[name], form(own)));
}

/** @param {Field} field A top-level object or map. */
function sectionPanels(field) {
  const { path, schema } = field;
  if (!schema.properties) return [panel(schema.title, schema.description, entries(field, TOOLS.get(`${path[0]}`) ?? "a model"))];
  const fields = fieldsOf(path, schema);
  const hasGroups = fields.some((inner) => inner.schema["x-group"]);
  const panels = hasGroups ? groupPanels(fields) : [panel(schema.title, schema.description, form(fields))];
  return [otherProblems(path, fields), ...panels];
}

export function defaultsTab() {
  const all = topFields();
  const sections = all.filter(({ path, schema }) => schema.type === "object" && !TOOLS.has(`${path[0]}`));
  const plain = groupPanels(all.filter(({ schema }) => schema["x-group"]));
  return h("div", { class: "sheet" }, otherProblems([], all), plain, sections.flatMap(sectionPanels));
}

export function toolsTab() {
  return h("div", { class: "sheet" }, topFields().filter(({ path }) => TOOLS.has(`${path[0]}`)).flatMap(sectionPanels));
}
