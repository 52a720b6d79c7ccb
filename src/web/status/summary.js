// The top of the page: what needs a person, and the run in figures.
import { h } from "../shared/dom.js";
import { compact, dollars, dotted, duration, plural } from "../shared/format.js";
import { MARKS, alertCard, badge, figure, icon, lineCounts } from "../shared/parts.js";
import { busyTime } from "./run.js";

/** @import { Run } from "./run.js" */
/** @import { Mark } from "../shared/types.js" */

/** @type {Record<string, {status: Mark, words: string, headline?: string}>} */
const RUN_STATUSES = {
  running: { status: "running", words: "Running" },
  succeeded: { status: "succeeded", words: "Succeeded", headline: "Every step passed" },
  failed: { status: "failed", words: "Failed", headline: "The run failed" },
  unknown: {
    status: "unknown",
    words: "Unknown",
    headline: "The run stopped with an unknown outcome",
  },
  "still-running": {
    status: "unknown",
    words: "Still running",
    headline: "A worker passed its hard cap",
  },
  paused: { status: "waiting-approval", words: "Paused", headline: "The run is paused" },
  "over-budget": {
    status: "waiting-approval",
    words: "Over budget",
    headline: "The budget is spent",
  },
  interrupted: {
    status: "waiting-approval",
    words: "Interrupted",
    headline: "The run was interrupted",
  },
  rewound: { status: "waiting-approval", words: "Rewound", headline: "The run was rewound" },
  abandoned: {
    status: "failed",
    words: "Coordinator gone",
    headline: "The coordinator has stopped",
  },
};

/** @param {Run} run */
export function verdict(run) {
  const isNeeded = run.isLive && run.needs.some((need) => need.kind !== "limit");
  /** @type {(typeof RUN_STATUSES)[string]} */
  const needed = { status: "waiting-approval", words: "Needs you" };
  return isNeeded ? needed : (RUN_STATUSES[run.standing] ?? RUN_STATUSES.unknown);
}

/** @param {Run} run */
export function alerts(run) {
  const cards = run.needs.map(({ kind, step, headline, text, options, commands }) => {
    const choices =
      options.length > 0 &&
      h(
        "p",
        { class: "choices" },
        options.map((option) => badge("warn", option)),
      );
    const look =
      kind === "gate" && h("button", { class: "link", "data-step": step }, "Read what it wrote");
    return alertCard(
      kind === "limit" ? "pending" : "unknown",
      headline,
      text,
      commands,
      choices,
      look,
    );
  });
  const { status, headline } = verdict(run);
  if (headline && (status !== "succeeded" || run.next.length > 0)) {
    const told = new Set(run.needs.flatMap((need) => need.commands).map((hint) => hint.command));
    const since = `No sign of it since ${new Date(run.now).toLocaleString()}. Workers may still be at work; resuming rejoins them.`;
    const isTold = run.standing === "paused" && told.size > 0;
    const text = run.standing === "abandoned" ? since : isTold ? "" : run.reason;
    const card = alertCard(
      status,
      headline,
      text,
      run.next.filter((hint) => !told.has(hint.command)),
    );
    cards.splice(isTold ? cards.length : 0, 0, card);
  }
  return cards.length > 0 && h("div", { class: "alerts", "data-key": "alerts" }, cards);
}

/** @param {Run} run */
function spendingFigures({ attempts, usage, budget }) {
  const byAgents = attempts.filter((attempt) => !attempt.isCommand);
  if (byAgents.length === 0) return [];
  const unknown = byAgents.filter((attempt) => !attempt.usage).length;
  const isPartial = byAgents.some((attempt) => attempt.usage?.usd == null);
  const counted = dotted(
    budget.tokens && `of ${compact(budget.tokens)}`,
    usage && unknown && `${plural(unknown, "attempt")} unknown`,
  );
  const priced = dotted(
    budget.usd && `of ${dollars(budget.usd)}`,
    isPartial ? "partial estimate" : "estimate",
  );
  return [
    usage
      ? figure(
          "Tokens",
          compact(usage.total),
          counted || `${compact(usage.out)} out`,
          !!budget.tokens && usage.total / budget.tokens,
        )
      : figure("Tokens", "–", "unknown"),
    usage?.usd != null
      ? figure("Cost", dollars(usage.usd), priced, !!budget.usd && usage.usd / budget.usd)
      : figure("Cost", "–", "unknown"),
  ];
}

/** @param {Run} run */
export function runHeader(run) {
  const { status, words } = verdict(run);
  const steps = run.steps.filter((step) => step.status !== "skipped");
  const passed = steps.filter((step) => step.status === "succeeded").length;
  const rounds = run.attempts.filter(
    (attempt) => attempt.cause === "fix round" && !attempt.part,
  ).length;
  const worked = busyTime(run.attempts, run.now);
  const allowed = (run.budget.minutes ?? 0) * 60_000;
  const diff = run.index.diffs.run;
  const figures = [
    figure(
      "Steps",
      `${passed} of ${steps.length}`,
      rounds ? plural(rounds, "fix round") : "passed",
    ),
    figure(
      "Time",
      duration(run.now - run.startedAt),
      allowed ? `${duration(worked)} of ${duration(allowed)}` : `${duration(worked)} at work`,
      !!allowed && worked / allowed,
    ),
    ...spendingFigures(run),
    !!diff?.files &&
      figure(
        "Changes",
        h("button", { class: "link", "data-changes": true }, plural(diff.files, "file")),
        lineCounts(diff),
      ),
  ];
  /** @type {["flow" | "branch" | "folder", string | null | undefined][]} */
  const places = [
    ["flow", dotted(run.config, run.runtime)],
    ["branch", run.branch],
    ["folder", run.worktree],
  ];
  const where = places.map(
    ([name, text]) =>
      text && h("li", {}, icon(name), h("span", { class: "clip", title: text }, text)),
  );
  const about = h(
    "div",
    { class: "about" },
    badge(MARKS[status].tone, icon(status), words),
    h("h1", { title: run.objective.slice(0, 2000) }, run.objective.slice(0, 600)),
    h("ul", { class: "places muted" }, where),
  );
  const segments = steps.map((step) => h("i", { "data-tone": MARKS[step.status].tone }));
  const strip = h(
    "div",
    { class: `strip${steps.length > 40 ? " dense" : ""}`, "aria-hidden": "true" },
    segments,
  );
  return h(
    "section",
    { class: "hero", "data-key": "hero" },
    about,
    h("dl", { class: "figures" }, figures),
    strip,
  );
}
