// The bar at the top: the file, the tabs and the actions.
import { h } from "../shared/dom.js";
import { keysDialog, problemsDialog, tabOf } from "./dialogs.js";
import { history, redo, undo } from "./editing.js";
import { chooseFile, save } from "./files.js";
import { button, icon, iconButton, toneOf } from "./parts.js";
import { isDirty, preference, show, state } from "./state.js";

function problemsButton() {
  const { problems } = state.config;
  const counts = ["error", "warning"].flatMap((severity) => {
    const count = problems.filter((problem) => problem.severity === severity).length;
    return count > 0 ? `${count} ${severity}${count > 1 ? "s" : ""}` : [];
  });
  const tone = toneOf(problems);
  const attributes = { class: "badge health", "data-tone": tone ?? "good", disabled: !tone };
  return button([icon(tone ? "alert" : "check"), counts.join(", ") || "No problems"], () => show({ dialog: problemsDialog }), attributes);
}

function displayButtons() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (preference.get("theme") ?? system) === "dark" ? "light" : "dark";
  const density = preference.get("density") === "compact" ? "comfortable" : "compact";
  return [
    iconButton("density", `Use the ${density} layout`, () => preference.set("density", density)),
    iconButton("theme", `Use the ${theme} theme`, () => preference.set("theme", theme)),
    iconButton("help", "Keys (?)", () => show({ dialog: keysDialog })),
  ];
}

/** @param {[key: string, title: string][]} tabs */
export function header(tabs) {
  const isSaved = !isDirty() && !!state.file.version;
  const file = [icon("file"), h("span", { class: "clip" }, state.file.path), !isSaved && h("span", { class: "dot", title: "Not saved" }), icon("down")];
  const links = tabs.map(([key, title]) => {
    const tone = toneOf(state.config.problems.filter((problem) => tabOf(problem) === key));
    const content = [title, tone && h("span", { class: "dot", "data-tone": tone })];
    return button(content, () => show({ tab: key }), { class: null, role: "tab", "aria-selected": `${state.tab === key}` });
  });
  return h(
    "header",
    { class: "top" },
    h("h1", { title: state.project.project }, h("span", { class: "logo" }), "orca-flow"),
    button(file, chooseFile, { class: "button open", title: "Open or create a pipeline" }),
    h("nav", { role: "tablist" }, links),
    h(
      "div",
      { class: "line actions" },
      problemsButton(),
      iconButton("undo", "Undo", undo, { disabled: history.past.length === 0 }),
      iconButton("redo", "Redo", redo, { disabled: history.future.length === 0 }),
      displayButtons(),
      button([icon("play"), "Dry run"], () => show({ tab: "run" }), { class: "button dry-run" }),
      button("Save", () => save(), { class: isSaved ? "button" : "button primary" }),
    ),
  );
}
