// The New project tab: what `orca-flow init` does, in another folder.
import { h } from "../shared/dom.js";
import { call, latestReply } from "./api.js";
import { enqueue } from "./editing.js";
import { builtIns, templatePicker } from "./files.js";
import { labelled, textInput } from "./inputs.js";
import { badge, button, commandLine, panel, prose } from "./parts.js";
import { show } from "./state.js";

const inspect = latestReply(show);
const draft = { dir: "", template: "sdlc" };
/** @type {{ changes: { path: string, action: string }[], enter: string, command: string, warning: string | null } | null} */
let made = null;

/** @param {Partial<typeof draft>} updates */
function choose(updates) {
  Object.assign(draft, updates);
  made = null;
  show();
}

/** @param {{ dir: string, exists: boolean, empty: boolean, hasOrca: boolean }} target */
function describeTarget({ dir, exists, empty, hasOrca }) {
  let verdict = badge("good", "A new folder");
  if (exists) verdict = badge("accent", empty ? "An empty folder" : "Its files are kept");
  if (hasOrca) verdict = badge("bad", "Already set up");
  return h("p", { class: "line" }, verdict, h("code", { class: "clip muted" }, dir));
}

export function projectTab() {
  const target = draft.dir.trim() && !made && inspect(`scaffold/preview?dir=${encodeURIComponent(draft.dir)}`);
  const folder = textInput(draft.dir, (dir) => choose({ dir }), { id: "folder", class: "field mono", placeholder: "~/code/my-app", "data-own-undo": true });
  const create = () => enqueue(async () => void (made = await call("scaffold", draft)));
  const fields = h(
    "div",
    { class: "stack roomy" },
    labelled({ id: "folder", title: "Folder", help: "A bare name makes a neighbour of this project." }, folder, target ? [describeTarget(target)] : []),
    templatePicker(builtIns(), draft.template, (template) => choose({ template })),
    button("Set up the project", create, { class: "button primary", disabled: !target || target.hasOrca }),
  );
  const changes = made?.changes.map(({ path, action }) => h("p", { class: "line" }, badge(action === "kept" ? "muted" : "good", action), h("code", {}, path)));
  return h(
    "div",
    { class: "sheet" },
    made && panel("It is set up", "Go there and run it. The last command also serves as a Quick Command in Orca.", h("div", { class: "stack" }, changes, made.warning && h("p", {}, badge("warn", "Warning"), " ", prose(made.warning)), commandLine(made.enter), commandLine(made.command))),
    panel("New project", "Gives another folder a pipeline, as `orca-flow init` does. Nothing there is overwritten.", fields),
  );
}
