// Plain inputs with their labels. They know nothing of configs.
import { h } from "../shared/dom.js";
import { on } from "./events.js";
import { prose } from "./parts.js";
/** @import { Attributes, Child } from "../shared/dom.js" */

/**
 * @param {string} value
 * @param {(text: string) => unknown} typed
 * @param {Attributes} attributes With `rows`, the input takes several lines.
 */
export function textInput(value, typed, attributes) {
  const base = { class: "field", "data-value": value, spellcheck: "false", autocomplete: "off" };
  const listeners = on({ input: (_, field) => typed(field.value) });
  return h(attributes.rows ? "textarea" : "input", { ...base, ...attributes, ...listeners });
}

/**
 * Draws an input for a name. The name is applied only when complete, because other fields refer to it.
 * @param {string} value
 * @param {(name: string) => unknown} renamed
 * @param {Attributes} attributes
 */
export function nameInput(value, renamed, attributes) {
  const base = { class: "field mono", "data-value": value, "data-own-undo": true, spellcheck: "false" };
  return h("input", { ...base, ...attributes, ...on({ change: (_, field) => renamed(field.value.trim()) }) });
}

/**
 * @param {string} value
 * @param {string[][]} options Each option is a value and, if it differs, its label.
 * @param {(value: string) => unknown} chosen
 * @param {Attributes} attributes
 */
export function select(value, options, chosen, attributes) {
  const all = options.some(([known]) => known === value) ? options : [...options, [value]];
  const listeners = on({ change: (_, field) => chosen(field.value) });
  const items = all.map(([key, text]) => h("option", { value: key }, text ?? key));
  return h("select", { class: "field", "data-value": value, ...attributes, ...listeners }, items);
}

/**
 * @param {boolean} checked
 * @param {(checked: boolean) => unknown} flipped
 * @param {Attributes} attributes
 */
export function toggle(checked, flipped, attributes) {
  const base = { type: "checkbox", role: "switch", class: "switch", "data-value": `${checked}` };
  return h("input", { ...base, ...attributes, ...on({ change: (_, field) => flipped(field.checked) }) });
}

/**
 * Draws a control with its label, its help and its problems.
 * @param {{ id: string, title: string, help?: string, aside?: Child, wide?: boolean, tone?: string | null }} about
 * @param {Element} control
 * @param {Node[]} [notes]
 */
export function labelled({ id, title, help, aside, wide, tone }, control, notes = []) {
  const kind = control.matches(".switch") ? "row switched" : "row";
  return h(
    "div",
    { class: wide ? `${kind} wide` : kind, "data-key": id, "data-fault": tone },
    h("div", { class: "label" }, h("label", { for: id, title: help }, title), aside && h("span", { class: "aside" }, aside)),
    control,
    notes,
    help && h("p", { class: "help" }, prose(help)),
  );
}
