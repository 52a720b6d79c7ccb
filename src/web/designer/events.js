// Event listeners for a page that is updated in place. An element holds an index into `handlers`.
import { patch } from "../shared/dom.js";
import { state } from "./state.js";

/** @typedef {Partial<{ [K in keyof HTMLElementEventMap]: (event: HTMLElementEventMap[K], element: HTMLInputElement) => unknown }>} Handlers */

/** @type {Handlers[]} */
let handlers = [];
let drawing = false;

/** @param {Handlers} listeners Spread the result into an element's attributes. */
export function on(listeners) {
  return { "data-on": handlers.push(listeners) - 1 };
}

for (const type of ["click", "input", "change", "keydown", "submit", "dragstart", "dragover", "drop", "dragend"]) {
  document.addEventListener(type, (event) => {
    // Removing a field fires its events while its index already belongs to other handlers.
    if (drawing) return;
    for (const element of event.composedPath()) {
      if (!(element instanceof HTMLElement && element.dataset.on)) continue;
      const handler = Reflect.get(handlers[Number(element.dataset.on)] ?? {}, type);
      if (handler) return void handler(event, element);
    }
  });
}

/** @param {[Element, () => (Node | false | null)[]][]} regions Each element with the function that draws it. */
export function draw(regions) {
  drawing = true;
  handlers = [];
  try {
    for (const [parent, content] of regions) patch(parent, content());
  } finally {
    drawing = false;
  }
  if (state.pending === 0) fillFields();
}

/** Copies `data-value` into each field, because the value of a field is not an attribute. */
function fillFields() {
  for (const field of /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("[data-value]"))) {
    const value = field.dataset.value ?? "";
    const isTyping = field === document.activeElement && field.tagName !== "SELECT" && !state.resetFields;
    if (field.type === "checkbox") field.checked = value === "true";
    else if (!isTyping && field.value !== value) field.value = value;
  }
  state.resetFields = false;
}
