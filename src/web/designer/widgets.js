// Controls for the fields that are more than one plain value.
import { h } from "../shared/dom.js";
import { update } from "./editing.js";
import { select, textInput } from "./inputs.js";
import { badge, button, icon, iconButton, segments } from "./parts.js";
import { isObject, steps, valueAt } from "./state.js";
/** @import { Field, Json, Path } from "./types.d.ts" */

/** @param {Path} path Returns the id of the control for this path. */
export function idOf(path) {
  return `field-${path.join("-")}`;
}

/** @param {Json} value Is turned into the text of a field. A list has a line for each entry. */
export function textOf(value) {
  if (Array.isArray(value)) return value.join("\n");
  return isObject(value) ? JSON.stringify(value) : `${value ?? ""}`;
}

/** @type {(value: Json) => Json[]} */
const listOf = (value) => (value == null ? [] : [value].flat());

/** @param {Field} field Text of several lines is stored as a list, which reads better in the file. */
export function specInput({ path }) {
  /** @param {string} text */
  const typed = (text) =>
    update(path, (_, was) => {
      const asList = Array.isArray(was) || (text.includes("\n") && !textOf(was).includes("\n"));
      return text ? (asList ? text.split("\n") : text) : undefined;
    });
  return textInput(textOf(valueAt(path)), typed, { id: idOf(path), rows: 8, class: "field prose", spellcheck: null });
}

/** @param {Field} field */
export function linesInput({ path }) {
  const typed = (/** @type {string} */ text) => update(path, () => text.split("\n").filter(Boolean));
  const attributes = { id: idOf(path), rows: 2, class: "field mono", placeholder: "One on each line" };
  // An entry that is empty or has several lines would change if it were read back from lines.
  const readonly = listOf(valueAt(path)).some((entry) => /^$|\n/.test(textOf(entry)));
  const input = textInput(textOf(valueAt(path)), typed, { ...attributes, readonly });
  return readonly ? h("div", { class: "stack" }, input, badge("warn", "Change this list in the Source tab")) : input;
}

// These convert a command between a line and a list. The user sees the result and can correct it.
/** @type {(word: string) => string} */
const quote = (word) => (/^[^\s"'$&|;<>*]+$/.test(word) ? word : JSON.stringify(word));
/** @type {(line: string) => string[]} */
const split = (line) => [...line.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(([bare, double, single]) => double ?? single ?? bare);

/** @param {Field} field */
export function commandInput(field) {
  const { path } = field;
  const isList = Array.isArray(valueAt(path));
  // A step stays a command step while its line is empty. Any other empty command is removed.
  const typed = (/** @type {string} */ text) => update(path, () => text || (path.length === 3 ? "" : undefined));
  const line = () => textInput(textOf(valueAt(path)), typed, { id: idOf(path), rows: 1, class: "field mono", placeholder: "npm test" });
  const manner = segments("How the command is written", [
    ["Shell line", !isList, () => update(path, (words) => listOf(words).map(quote).join(" "))],
    ["Argument list", isList, () => update(path, (text) => split(textOf(text)))],
  ]);
  return h("div", { class: "stack" }, isList ? linesInput(field) : line(), manner);
}

/** @param {Field} field Returns the names that this field may hold. */
function allowedNames({ path, schema }) {
  const section = schema["x-refers"] ?? "";
  if (section === "step") return steps().flatMap(({ index, id }) => (id && index !== path[1] ? id : []));
  return isObject(valueAt([section])) ? Object.keys(valueAt([section])) : [];
}

/** @param {Field} field */
export function referenceInput(field) {
  const options = [["", "None"], ...allowedNames(field).map((name) => [name])];
  const chosen = (/** @type {string} */ name) => update(field.path, () => name || undefined);
  return select(textOf(valueAt(field.path)), options, chosen, { id: idOf(field.path) });
}

/** No name can have this value, so it stands for the empty list. */
const NOTHING = "//";

/** @param {Field} field */
export function referenceList(field) {
  const { path, schema } = field;
  const value = valueAt(path);
  // If an unset field has its own meaning, the empty list is offered as a choice.
  const canBeEmpty = [schema.type].flat().includes("null");
  const names = canBeEmpty && value?.length === 0 ? [NOTHING] : listOf(value).map(textOf);
  /** @param {string} name */
  const drop = (name) =>
    update(path, (present) => {
      const rest = listOf(present).filter((other) => textOf(other) !== name);
      return rest.length > 0 ? rest : undefined;
    });
  const chips = names.map((name) => {
    const text = name === NOTHING ? "nothing" : name;
    return h("span", { class: "chip" }, text, iconButton("close", `Remove ${text}`, () => drop(name)));
  });
  const free = allowedNames(field).filter((name) => !names.includes(name));
  const options = [["", "Add…"], ...free.map((name) => [name]), ...(canBeEmpty ? [[NOTHING, "Nothing: start at once"]] : [])];
  const add = (/** @type {string} */ name) => update(path, (present) => (name === NOTHING ? [] : [...listOf(present), name]));
  const adder = select("", options, add, { id: idOf(path), class: null, disabled: options.length === 1 });
  return h("div", { class: "field chips" }, chips, adder);
}

/** @param {Field} field Gets a line for the agent and a line for each fallback. */
export function agentList({ path, fallback }) {
  /** @type {(entry: Json) => Record<string, Json>} */
  const parts = (entry) => (isObject(entry) ? entry : { agent: entry });
  /** @param {(list: Json[]) => Json[]} change */
  const rewrite = (change) =>
    update(path, (present, was) => {
      const list = change(listOf(present));
      if (list.length < 2 && !list[0]) return undefined;
      return list.length > 1 || Array.isArray(was) ? list : list[0];
    });
  /** @type {(index: number, key: string, text: string) => unknown} */
  const typed = (index, key, text) =>
    rewrite((list) => {
      const entry = { ...parts(list[index] ?? ""), [key]: text };
      if (!text && key !== "agent") delete entry[key];
      return list.toSpliced(index, 1, Object.keys(entry).length > 1 ? entry : entry.agent);
    });

  const written = listOf(valueAt(path));
  const inherited = listOf(fallback).map((entry) => textOf(parts(entry).agent));
  const lines = (written.length > 0 ? written : [""]).map((entry, index) => {
    /** @type {(key: string, attributes: Record<string, string | false>) => Element} */
    const input = (key, attributes) => textInput(textOf(parts(entry)[key]), (text) => typed(index, key, text), attributes);
    const placeholder = index === 0 && inherited.length > 0 ? `Default: ${inherited.join(", then ")}` : "claude";
    const name = index === 0 ? "Agent" : `Fallback ${index}`;
    // The first agent's model and effort have their own fields, except for a judge.
    const details = index > 0 || isObject(entry) || path.includes("pick") ? ["model", "effort"] : [];
    return h(
      "div",
      { class: "line" },
      written.length > 1 && h("span", { class: "ordinal" }, index + 1),
      input("agent", { id: index === 0 && idOf(path), list: "agents", placeholder, "aria-label": index > 0 && name }),
      details.map((key) => input(key, { class: "field short", placeholder: key, "aria-label": `${name}: ${key}` })),
      written.length > 1 && iconButton("close", `Remove ${name}`, () => rewrite((list) => list.toSpliced(index, 1))),
    );
  });
  const add = () => rewrite((list) => [...list, ""]);
  return h("div", { class: "stack" }, lines, written.length > 0 && button([icon("plus"), "Add a fallback"], add, { class: "button quiet" }));
}
