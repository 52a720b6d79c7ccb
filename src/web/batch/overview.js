// The overview of a batch: its figures, and a row for each entry.
import { h, patch } from "../shared/dom.js";
import { byId, restoreTheme, showVerdict } from "../shared/frame.js";
import { SILENT_MS, loadView } from "../shared/feed.js";
import { compact, dollars, dotted, duration, plural } from "../shared/format.js";
import { MARKS, alertCard, badge, commandRow, figure, icon, mark } from "../shared/parts.js";

/** @import { Mark } from "../shared/types.js" */
/** @import { Batch, Entry, Glance } from "./types.js" */

const REFRESH_MS = 500;

/** @type {Record<Entry["verdict"], Mark>} */
const MARK_OF = { succeeded: "succeeded", waiting: "pending", running: "running", paused: "waiting-approval", failed: "failed" };

/**
 * When the batch process has ended, nobody knows whether a run is still working.
 * @param {Mark} status
 * @param {boolean} isLive
 * @returns {Mark}
 */
const withoutRunning = (status, isLive) => (status === "running" && !isLive ? "unknown" : status);

/** @param {Mark[]} marks */
function strip(marks) {
  const segments = marks.map((status) => h("i", { "data-tone": MARKS[status].tone }));
  return h("div", { class: `strip${marks.length > 40 ? " dense" : ""}`, "aria-hidden": "true" }, segments);
}

/**
 * @param {Batch} batch
 * @param {boolean} isLive
 * @returns {{status: Mark, words: string}}
 */
function overall({ attended, entries }, isLive) {
  if (attended) return isLive ? { status: "running", words: "Running" } : { status: "unknown", words: "Batch gone" };
  if (entries.some(({ verdict }) => verdict === "failed")) return { status: "failed", words: "Failed" };
  const isDone = entries.every(({ verdict }) => verdict === "succeeded");
  return isDone ? { status: "succeeded", words: "Succeeded" } : { status: "waiting-approval", words: "Unfinished" };
}

/**
 * @param {Batch} batch
 * @param {boolean} isLive
 */
function heading(batch, isLive) {
  const { entries } = batch;
  const { status, words } = overall(batch, isLive);
  const runs = entries.flatMap(({ run }) => run ?? []);
  /** @type {(verdict: Entry["verdict"]) => number} */
  const count = (verdict) => entries.filter((entry) => entry.verdict === verdict).length;
  /** @type {(field: "tokens" | "usd") => number | null} */
  const total = (field) => (runs.some((run) => run[field] != null) ? runs.reduce((sum, run) => sum + (run[field] ?? 0), 0) : null);
  const [tokens, usd] = [total("tokens"), total("usd")];
  const ended = isLive ? Date.now() : Math.max(...runs.map((run) => run.updatedAt));
  const others = /** @type {const} */ (["running", "waiting", "paused", "failed"]).map((verdict) => count(verdict) && `${count(verdict)} ${verdict}`);
  const figures = [
    figure("Entries", `${count("succeeded")} of ${entries.length}`, "succeeded"),
    runs.length > 0 && figure("Time", duration(ended - Math.min(...runs.map((run) => run.startedAt))), plural(runs.length, "run")),
    tokens != null && figure("Tokens", compact(tokens), "in all"),
    usd != null && figure("Cost", dollars(usd), runs.some((run) => run.partial) ? "partial estimate" : "estimate"),
  ];
  const about = h("div", { class: "about" }, badge(MARKS[status].tone, icon(status), words), h("h1", {}, batch.name), h("p", { class: "muted" }, dotted(...others) || "Every entry has succeeded"));
  const marks = entries.map(({ verdict }) => withoutRunning(MARK_OF[verdict], isLive));
  return h("section", { class: "hero", "data-key": "hero" }, about, h("dl", { class: "figures" }, figures), strip(marks));
}

/**
 * @param {Glance} run
 * @param {boolean} isRunning
 * @param {boolean} isLive
 */
function runProgress(run, isRunning, isLive) {
  const passed = run.steps.filter(({ status }) => status === "succeeded").length;
  const took = (isRunning && isLive ? Date.now() : run.updatedAt) - run.startedAt;
  const spent = run.usd != null ? dollars(run.usd) : run.tokens != null && `${compact(run.tokens)} tokens`;
  const facts = h("p", { class: "muted" }, dotted(`${passed} of ${plural(run.steps.length, "step")}`, duration(took), spent));
  return [strip(run.steps.map(({ status }) => withoutRunning(status, isLive && isRunning))), facts];
}

/**
 * @param {Entry} entry
 * @param {boolean} isLive
 */
function row({ entry, name, title, environment, verdict, words, note, link, run }, isLive) {
  const status = withoutRunning(MARK_OF[verdict], isLive);
  const facts = dotted(name, run && `run ${run.number}`, run?.config, environment && `on ${environment}`);
  const about = h("div", {}, h("h2", { title }, link ? h("a", { href: link }, title) : title), h("p", { class: "muted clip", title: run?.worktree }, facts));
  const isBrief = verdict === "running" || verdict === "waiting";
  const shown = status === "unknown" ? `last seen ${words}` : words;
  const standing = h("div", {}, badge(MARKS[status].tone, shown[0].toUpperCase() + shown.slice(1)), isBrief && note && h("p", { class: "muted clip", title: note }, note));
  const needs = run?.needs ?? [];
  const hints = verdict === "running" ? needs.flatMap((need) => need.commands) : (run?.next ?? []).filter(({ label }) => label !== "Clean up");
  const texts = needs.length > 0 ? needs.map((need) => `${need.headline}: ${need.text}`) : isBrief || !note ? [] : [note];
  const where = environment && hints.length > 0 && h("p", { class: "muted" }, `On ${environment}:`);
  const commands = hints.length > 0 && h("div", { class: "commands" }, hints.map(commandRow));
  const fetch = run?.fetch && [h("p", { class: "muted" }, run.fetch.label), h("div", { class: "commands" }, commandRow({ ...run.fetch, label: "Merge" }))];
  const more = (texts.length > 0 || commands) && h("div", { class: "entry-more" }, texts.map((text) => h("p", {}, text)), where, commands, fetch);
  const progress = h("div", { class: "entry-advance" }, run && runProgress(run, verdict === "running", isLive));
  return h("li", { class: `entry ${verdict}`, "data-key": entry, "data-tone": MARKS[status].tone }, mark(status), about, standing, progress, more);
}

/**
 * @param {Batch} batch
 * @param {boolean} isLive
 */
function notice({ attended, at, command, entries }, isLive) {
  const hints = [{ label: "Go on", command }];
  if (attended && !isLive) {
    const text = `No sign of it since ${new Date(at).toLocaleString()}. Its runs may still be at work; the same command rejoins them.`;
    return alertCard("unknown", "The batch has stopped", text, hints);
  }
  const isUnfinished = !attended && entries.some(({ verdict }) => verdict === "paused" || verdict === "running");
  return isUnfinished && alertCard("waiting-approval", "Some entries are unfinished", "What has finished is not repeated.", hints);
}

/** @param {Batch} batch */
function renderBatch(batch) {
  const isLive = batch.attended && Date.now() - batch.at < SILENT_MS;
  const list = h("ol", { class: "card entries", "data-key": "entries", "aria-label": "Entries" }, batch.entries.map((entry) => row(entry, isLive)));
  patch(byId("main"), [notice(batch, isLive), heading(batch, isLive), list]);
  document.body.classList.toggle("still", !isLive);
  const { status, words } = overall(batch, isLive);
  showVerdict(status, words, batch.name, []);
}

async function followBatch() {
  for (let shown = ""; ; ) {
    /** @type {Batch | undefined} */
    const batch = await loadView("", "batch");
    const moment = `${batch?.at} ${batch?.attended && Math.floor(Date.now() / 1000)}`;
    if (batch && moment !== shown) renderBatch(batch);
    shown = moment;
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  }
}

followBatch();
restoreTheme();
