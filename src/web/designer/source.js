// The Source tab: the file's text, for comments and for repairs that no form can make.
import { h } from "../shared/dom.js";
import { replaceText } from "./editing.js";
import { textInput } from "./inputs.js";
import { problemNote, toneOf } from "./parts.js";
import { state } from "./state.js";

export function sourceTab() {
  const { text, problems } = state.config;
  const lines = text.split(/\r?\n/);
  // A text area turns every line ending into \n.
  const typed = (/** @type {string} */ next) => replaceText(text.includes("\r\n") ? next.replaceAll("\n", "\r\n") : next);
  const numbers = lines.map((_, index) =>
    h("span", { "data-tone": toneOf(problems.filter((problem) => problem.line === index + 1)) }, index + 1),
  );
  const editor = textInput(lines.join("\n"), typed, { id: "source", class: null, rows: lines.length + 1, wrap: "off", "aria-label": "The config's text" });
  const notes = problems.map((problem) => h("div", { class: "line" }, h("span", { class: "muted" }, `Line ${problem.line}`), problemNote(problem)));
  return h(
    "div",
    { class: "card source" },
    h("div", { class: "editor" }, h("div", { class: "gutter", "aria-hidden": "true" }, numbers), editor),
    notes.length > 0 && h("footer", { class: "stack" }, notes),
  );
}
