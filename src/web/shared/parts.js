// Small pieces that several sections of the page are made of.
import { h, svg } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @import { Diff, Hint, Mark } from "./types.js" */

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5";
const ICONS = {
  pending: RING,
  running: "M8 1.75A6.25 6.25 0 1 1 1.75 8",
  "waiting-approval": `${RING}M6.5 6v4M9.5 6v4`,
  succeeded: `${RING}M5.4 8.2l1.8 1.8 3.4-3.7`,
  failed: `${RING}M6 6l4 4M10 6l-4 4`,
  skipped: `${RING}M5.5 8h5`,
  unknown: `${RING}M8 5v3.5M8 11v.01`,
  file: "M4 1.75h5l3.5 3.5v9H4zM9 1.75v3.5h3.5",
  branch:
    "M5 2.5v7.5M5 10a1.75 1.75 0 1 0 0 3.5a1.75 1.75 0 1 0 0-3.5M11.5 3a1.75 1.75 0 1 0 0 3.5a1.75 1.75 0 1 0 0-3.5M11.5 6.5c0 2.5-3 3-5 4.5",
  folder: "M2 3.5h4l1.5 2H14v7H2z",
  flow: "M2 8h3M5 8c2 0 1-4 4-4h5M5 8c2 0 1 4 4 4h5",
  copy: "M6 6h7.5v7.5H6zM10 3.5v-1H2.5V10h1",
  close: "M4 4l8 8M12 4l-8 8",
};

/** @type {Record<Mark, {tone: string, words: string}>} */
export const MARKS = {
  pending: { tone: "idle", words: "Pending" },
  running: { tone: "accent", words: "Running" },
  "waiting-approval": { tone: "warn", words: "Waiting for approval" },
  succeeded: { tone: "good", words: "Passed" },
  failed: { tone: "bad", words: "Failed" },
  skipped: { tone: "idle", words: "Skipped" },
  unknown: { tone: "warn", words: "Unknown" },
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const drawing = svg("path", { d: ICONS[name] });
  return svg(
    "svg",
    { class: `icon icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": "true" },
    drawing,
  );
}

/** @param {Mark} status Is drawn as an icon, which a screen reader reads as words. */
export function mark(status) {
  const { tone, words } = MARKS[status];
  return h(
    "span",
    { class: "mark", "data-tone": tone, role: "img", "aria-label": words },
    icon(status),
  );
}

/**
 * @param {string} tone
 * @param {Child[]} children
 */
export function badge(tone, ...children) {
  return h("span", { class: "badge", "data-tone": tone }, children);
}

/**
 * @param {string} title
 * @param {Child} aside
 * @param {(Child | Child[])[]} children
 */
export function panel(title, aside, ...children) {
  const head = h("header", {}, h("h2", {}, title), h("span", { class: "muted clip" }, aside));
  return h(
    "section",
    { class: "card panel", "data-key": title, "aria-label": title },
    head,
    ...children,
  );
}

/** @param {number} share From 0 to 1. */
export function meter(share) {
  const style = `width:${(Math.min(share, 1) * 100).toFixed(1)}%`;
  return h("span", { class: "meter", "aria-hidden": "true" }, h("i", { style }));
}

/** @param {Hint} hint */
export function commandRow({ label, command }) {
  const attributes = {
    class: "button",
    "data-copy": command,
    "aria-label": `Copy the command: ${label}`,
  };
  const copy = h("button", attributes, icon("copy"), "Copy");
  return h(
    "div",
    { class: "command" },
    h("span", { class: "muted" }, label),
    h("code", {}, command),
    copy,
  );
}

/** @param {Pick<Diff, "insertions" | "deletions">} diff */
export function lineCounts({ insertions, deletions }) {
  const added = h("span", { "data-tone": "good" }, `+${insertions}`);
  return h(
    "span",
    { class: "counts" },
    added,
    " ",
    h("span", { "data-tone": "bad" }, `−${deletions}`),
  );
}

/**
 * @param {Mark} status
 * @param {string} headline
 * @param {string} text
 * @param {Hint[]} commands
 * @param {Child[]} more
 */
export function alertCard(status, headline, text, commands, ...more) {
  const words = h(
    "div",
    { class: "alert-words" },
    h("h2", {}, headline),
    text && h("p", {}, text),
    more,
  );
  const rows = commands.length > 0 && h("div", { class: "commands" }, commands.map(commandRow));
  return h(
    "section",
    { class: "card alert", "data-tone": MARKS[status].tone },
    icon(status),
    words,
    rows,
  );
}

/**
 * @param {string} label
 * @param {Child} value
 * @param {Child} note
 * @param {number | false} [share] The share of the budget that is used.
 */
export function figure(label, value, note, share = false) {
  const gauge =
    share !== false && h("dd", { "data-tone": share > 0.9 ? "warn" : "accent" }, meter(share));
  return h(
    "div",
    { "data-key": label },
    h("dt", {}, label),
    h("dd", { class: "figure" }, value),
    gauge,
    h("dd", { class: "muted" }, note),
  );
}
