// The frame of every page: its title and icon, the theme switch, and the copy buttons.
import { patch } from "./dom.js";
import { dotted } from "./format.js";
import { MARKS } from "./parts.js";

/** @import { Mark } from "./types.js" */

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const FAVICON_COLOURS = new Map([
  ["accent", "#2f8cf0"],
  ["good", "#17a56b"],
  ["bad", "#e5485a"],
  ["warn", "#eaa221"],
]);

/**
 * Shows the status in the browser's tab, and announces it to a screen reader.
 * @param {Mark} status
 * @param {string} words
 * @param {string} subject
 * @param {string[]} needs
 */
export function showVerdict(status, words, subject, needs) {
  document.title = dotted(words, subject.slice(0, 60), "orca-flow");
  patch(byId("announcer"), [new Text(dotted(words, ...needs))]);
  const dot = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><circle cx="1" cy="1" r=".8" fill="${FAVICON_COLOURS.get(MARKS[status].tone)}"/></svg>`;
  const [favicon, href] = [
    document.querySelector("link[rel=icon]"),
    `data:image/svg+xml,${encodeURIComponent(dot)}`,
  ];
  if (favicon?.getAttribute("href") !== href) favicon?.setAttribute("href", href);
}

/** @param {HTMLElement} button */
async function copyCommand(button) {
  getSelection()?.selectAllChildren(button.previousElementSibling ?? button);
  await navigator.clipboard.writeText(button.dataset.copy ?? "");
  byId("announcer").textContent = "Copied";
  button.animate({ background: ["var(--good)", "var(--surface)"] }, 700);
}

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest("button");
  if (button && button.dataset.copy) copyCommand(button);
});

byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("orca-flow-theme", dataset.theme);
});

/** Call this function last, because a browser may refuse storage to a page on file://. */
export function restoreTheme() {
  const theme = localStorage.getItem("orca-flow-theme");
  if (theme) document.documentElement.dataset.theme = theme;
}
