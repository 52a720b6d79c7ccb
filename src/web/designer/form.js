// Forms made from the config's JSON Schema, so that a new field needs no code here.
import { h } from "../shared/dom.js";
import { edit, update } from "./editing.js";
import { labelled, nameInput, select, textInput, toggle } from "./inputs.js";
import { button, icon, iconButton, problemNote, toneOf } from "./parts.js";
import { freeName, isObject, problemsAt, valueAt } from "./state.js";
import { agentList, commandInput, idOf, linesInput, referenceInput, referenceList, specInput, textOf } from "./widgets.js";
/** @import { Field, Json, Path, Schema } from "./types.d.ts" */

/** @type {Record<string, (field: Field) => Element>} */
const WIDGETS = { agents: agentList, command: commandInput, text: specInput };

/** @type {(schema: Schema, type: string) => boolean} */
const is = (schema, type) => [schema.type].flat().includes(type);

/** @type {(schema: Schema) => string} */
const widgetOf = (schema) => schema["x-widget"] ?? schema.anyOf?.map(widgetOf).find(Boolean) ?? "";

/**
 * Returns the fields of an object. A field without a title has no effect, and is shown only if set.
 * @param {Path} path
 * @param {Schema} schema
 * @param {Json} [inherited] The values that apply to unset fields.
 * @returns {Field[]}
 */
export function fieldsOf(path, schema, inherited) {
  return Object.entries(schema.properties ?? {})
    .map(([key, own]) => ({ path: [...path, key], schema: own, fallback: inherited?.[key] ?? own["x-default"] }))
    .filter((field) => field.schema.title || valueAt(field.path) !== undefined);
}

/** @param {Field[]} fields Are grouped by the section that they belong to. */
export function grouped(fields) {
  /** @type {Map<string, Field[]>} */
  const groups = new Map();
  for (const field of fields) {
    const name = field.schema["x-group"] ?? "Other";
    groups.set(name, [...(groups.get(name) ?? []), field]);
  }
  return groups;
}

/** @param {Field[]} fields */
export function form(fields) {
  return h("div", { class: "form" }, fields.map(row));
}

/**
 * @param {Field} field
 * @returns {Element}
 */
function row(field) {
  const { path, schema } = field;
  const problems = problemsAt(path).filter((problem) => !schema.properties || problem.path.length === path.length);
  const name = `${path.at(-1)}`;
  const about = {
    id: idOf(path),
    title: schema.title ?? name,
    help: schema.description,
    // Problems and the manual call a field by its key.
    aside: (name.endsWith("Ms") && duration(valueAt(path) ?? field.fallback)) || h("code", {}, name),
    wide: !!widgetOf(schema) || is(schema, "object"),
    tone: toneOf(problems),
  };
  return labelled(about, control(field), problems.map(problemNote));
}

/** @param {Json} ms */
function duration(ms) {
  if (typeof ms !== "number" || ms <= 0) return false;
  const [size, unit] = ms >= 3_600_000 ? [3_600_000, "h"] : ms >= 60_000 ? [60_000, "min"] : [1000, "s"];
  return `${Number((ms / size).toFixed(2))} ${unit}`;
}

/**
 * @param {Field} field
 * @returns {Element}
 */
function control(field) {
  const { path, schema, fallback } = field;
  const [value, id] = [valueAt(path), idOf(path)];
  if (widgetOf(schema)) return WIDGETS[widgetOf(schema)](field);
  if (schema["x-refers"]) return is(schema, "array") ? referenceList(field) : referenceInput(field);
  if (schema.properties) return h("div", { class: "nested" }, form(fieldsOf(path, schema)));
  if (is(schema, "object")) return entries(field, "an entry");
  if (is(schema, "array")) return linesInput(field);
  if (path[0] === "pipeline" && path[2] === "id") {
    return nameInput(textOf(value), (to) => edit(() => [{ op: "rename", path: path.slice(0, 2), to }]), { id });
  }
  if (is(schema, "boolean") && "x-default" in schema) {
    /** @param {boolean} checked A field that was unset is removed again when it returns to its default. */
    const flipped = (checked) => update(path, (_, was) => (was === undefined && checked === fallback ? was : checked));
    return toggle((value ?? fallback) === true, flipped, { id });
  }
  const choices = is(schema, "boolean") ? [true, false] : schema.enum?.filter((choice) => choice !== null);
  if (choices) {
    /** @type {(choice: Json) => string} */
    const text = (choice) => (choice === true ? "yes" : choice === false ? "no" : textOf(choice));
    const unset = ["", fallback == null ? "Default" : `Default (${text(fallback)})`];
    const options = [unset, ...choices.map((choice) => [`${choice}`, text(choice)])];
    return select(textOf(value), options, (key) => update(path, () => choices.find((c) => `${c}` === key)), { id });
  }
  const numeric = is(schema, "integer") || is(schema, "number");
  /** @param {string} text Text that is not a number is stored as it is, so that the config check reports it. */
  const read = (text) => (numeric && text.trim() && Number.isFinite(Number(text)) ? Number(text) : text || undefined);
  const attributes = { id, placeholder: textOf(fallback), inputmode: numeric && "decimal" };
  return textInput(textOf(value), (text) => update(path, () => read(text)), attributes);
}

/**
 * Draws a map whose keys the user chooses.
 * @param {Field} field
 * @param {string} noun What one entry is called, with its article.
 */
export function entries({ path, schema }, noun) {
  const inner = /** @type {Schema} */ (schema.additionalProperties);
  const names = () => (isObject(valueAt(path)) ? Object.keys(valueAt(path)) : []);
  const items = names().map((name) => {
    const own = [...path, name];
    const renamed = (/** @type {string} */ to) => edit(() => [{ op: "rename", path: own, to }]);
    const key = nameInput(name, renamed, { id: `${idOf(own)}-name`, "aria-label": "Name" });
    const remove = iconButton("trash", `Remove ${name}`, () => edit(() => [{ op: "remove", path: own }]));
    if (!inner.properties) {
      const typed = (/** @type {string} */ text) => update(own, () => text);
      return h("div", { class: "line" }, key, textInput(textOf(valueAt(own)), typed, { "aria-label": name }), remove);
    }
    const fields = fieldsOf(own, inner);
    return h("div", { class: "entry" }, h("div", { class: "line" }, key, remove), otherProblems(own, fields), form(fields));
  });
  const add = () => {
    const own = [...path, freeName(noun.split(" ").at(-1) ?? "", names())];
    const focus = `#${CSS.escape(idOf(own))}-name`;
    edit(() => [{ op: "set", path: own, value: inner.properties ? {} : "" }], () => ({ focus }));
  };
  return h("div", { class: "stack" }, items, button([icon("plus"), `Add ${noun}`], add, { class: "button quiet" }));
}

/**
 * Returns the problems of an object that none of its fields shows, such as an unknown key.
 * @param {Path} path
 * @param {Field[]} fields
 */
export function otherProblems(path, fields) {
  const shown = new Set(fields.flatMap((field) => problemsAt(field.path)));
  const stray = problemsAt(path).filter((problem) => !shown.has(problem));
  return stray.length > 0 && h("div", { class: "stack stray", "data-key": "stray" }, stray.map(problemNote));
}
