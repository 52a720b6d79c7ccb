// Small pieces that every tab uses.
import { h, svg } from "../shared/dom.js";
import { on } from "./events.js";
import { toast } from "./state.js";
/** @import { Attributes, Child } from "../shared/dom.js" */
/** @import { Problem } from "./types.d.ts" */

const ICONS = {
  file: "M4 2h5l3 3v9H4zM9 2v3h3",
  down: "M4.5 6.5 8 10l3.5-3.5",
  plus: "M8 3.5v9M3.5 8h9",
  close: "m4.5 4.5 7 7m0-7-7 7",
  check: "m3.5 8.5 3 3 6-7",
  alert: "M8 2.5 14 13H2zM8 6.8v2.4M8 11.2v.1",
  undo: "M6 3.5 3 6.5l3 3M3 6.5h6.5a3 3 0 0 1 0 6H7",
  redo: "m10 3.5 3 3-3 3m3-3H6.5a3 3 0 0 0 0 6H9",
  copy: "M6 6h7.5v7.5H6zM10 3.5v-1H2.5V10h1",
  trash: "M3 4.5h10M6.5 4.5v-2h3v2M4.5 4.5l.5 9h6l.5-9",
  play: "M5 3v10l8-5z",
  grip: "M6 4h.1M10 4h.1M6 8h.1M10 8h.1M6 12h.1M10 12h.1",
  agent: "M8 2c.6 3.6 2.4 5.4 6 6-3.6.6-5.4 2.4-6 6-.6-3.6-2.4-5.4-6-6 3.6-.6 5.4-2.4 6-6",
  command: "m3 4.5 3.5 3.5L3 11.5M8.5 12H13",
  theme: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7",
  density: "M3 3.5h10M3 6.5h10M3 9.5h10M3 12.5h10",
  help: "M5.5 5.8a2.5 2.5 0 1 1 3.7 2.2C8.4 8.5 8 9 8 10M8 12.8v.1",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
}

/**
 * @param {Child | Child[]} content
 * @param {() => unknown} click
 * @param {Attributes} [attributes]
 */
export function button(content, click, attributes) {
  return h("button", { type: "button", class: "button", ...attributes, ...on({ click }) }, content);
}

/**
 * @param {keyof typeof ICONS} name
 * @param {string} label
 * @param {() => unknown} click
 * @param {Attributes} [attributes]
 */
export function iconButton(name, label, click, attributes) {
  return button(icon(name), click, { class: "icon-button", title: label, "aria-label": label, ...attributes });
}

/**
 * Draws a row of buttons of which one is pressed.
 * @param {string} label
 * @param {[text: string, pressed: boolean, choose: () => unknown][]} choices
 */
export function segments(label, choices) {
  const buttons = choices.map(([text, pressed, choose]) =>
    button(text, () => pressed || choose(), { class: null, "aria-pressed": `${pressed}` }),
  );
  return h("div", { class: "segments", role: "group", "aria-label": label }, buttons);
}

/**
 * @param {string} tone
 * @param {Child[]} content
 */
export function badge(tone, ...content) {
  return h("span", { class: "badge", "data-tone": tone }, content);
}

/** @param {Problem[]} problems */
export function toneOf(problems) {
  if (problems.length === 0) return null;
  return problems.some((problem) => problem.severity === "error") ? "bad" : "warn";
}

/** @param {Problem[]} problems No badge is drawn for an empty list. */
export function problemBadge(problems) {
  const [tone, title] = [toneOf(problems), problems.map((problem) => problem.message).join("\n")];
  return tone && h("span", { class: "badge count", "data-tone": tone, title }, icon("alert"), problems.length);
}

/** @param {string} text Text between backticks becomes code. */
export function prose(text) {
  return text.split("`").map((piece, index) => (index % 2 ? h("code", {}, piece) : piece));
}

/** @param {Problem} problem */
export function problemNote(problem) {
  const words = h("span", {}, h("b", {}, prose(problem.message)), h("span", { class: "fix" }, prose(problem.fix)));
  return h("span", { class: "problem", "data-tone": toneOf([problem]) }, icon("alert"), words);
}

/**
 * Draws a card with a heading.
 * @param {string | undefined} title
 * @param {string | undefined} about
 * @param {(Child | Child[])[]} content
 */
export function panel(title, about, ...content) {
  const heading = h("header", {}, h("h2", {}, title), about && h("p", { class: "muted" }, prose(about)));
  return h("section", { class: "card panel", "data-key": title, "aria-label": title }, heading, ...content);
}

/** @param {string} text */
export async function copy(text) {
  await navigator.clipboard.writeText(text).then(
    () => toast("Copied"),
    () => toast("The browser did not allow copying. Select the text instead.", "bad"),
  );
}

/** @param {string} line A command for the user's terminal. */
export function commandLine(line) {
  return h("div", { class: "command" }, h("code", {}, line), button([icon("copy"), "Copy"], () => copy(line)));
}
