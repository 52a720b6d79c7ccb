// The panels for the pipeline, the workers, their checklists and the timeline.
import { h } from "../shared/dom.js";
import { drawGraph } from "../shared/graph.js";
import { compact, dotted, duration, plural } from "../shared/format.js";
import { MARKS, badge, mark, meter, panel } from "../shared/parts.js";
import { busySpans, busyTime, workerName } from "./run.js";

/** @import { Run } from "./run.js" */
/** @import { Attempt, Mark } from "../shared/types.js" */
/** @typedef {Run["steps"][number]} ShownStep */

/** @type {Record<string, Mark>} */
const TASK_MARKS = { todo: "pending", doing: "running", done: "succeeded" };

/**
 * @param {Run} run
 * @param {ShownStep} step
 */
function stepBox(run, step) {
  const attempts = run.attemptsOf(step.id);
  const pieces =
    step.parts.length > 0
      ? step.parts.map((part) => part.status)
      : (step.tasks ?? []).map((task) => TASK_MARKS[task.status]);
  const done = pieces.filter((status) => status === "succeeded").length;
  const isUnderWay = step.status === "running" && pieces.length > 0;
  const spent = attempts.length > 0 && duration(busyTime(attempts, run.now));
  const tags = [
    step.parts.length > 0 && badge("accent", `${done}/${pieces.length}`),
    step.attempt > 1 && badge("loop", `×${step.attempt}`),
    step.gate && step.status !== "succeeded" && badge("warn", "gate"),
  ];
  return h(
    "button",
    {
      class: `step ${step.status}`,
      "data-tone": MARKS[step.status].tone,
      "data-step": step.id,
      title: dotted(step.title, step.note),
    },
    h("span", { class: "step-name" }, mark(step.status), h("b", { class: "clip" }, step.id)),
    h(
      "span",
      { class: "step-facts muted" },
      h("span", { class: "clip" }, dotted(step.agent, spent || step.note)),
      tags,
    ),
    isUnderWay && meter(done / pieces.length),
  );
}

/**
 * @param {Run} run
 * @param {number} room
 */
export function pipeline(run, room) {
  /** @type {Map<string, string[]>} A disabled step is not drawn. Later steps wait for what it waits for. */
  const hidden = new Map(
    run.steps.filter((step) => step.disabled).map((step) => [step.id, step.after ?? []]),
  );
  /** @type {(ids: Iterable<string>) => string[]} */
  const visible = (ids) => {
    const reached = new Set(ids);
    for (const id of reached) hidden.get(id)?.forEach((earlier) => reached.add(earlier));
    return [...reached].filter((id) => !hidden.has(id));
  };
  const shown = run.steps.filter((step) => !step.disabled);
  const boxes = shown.map((step, place) => ({
    id: step.id,
    after: visible(step.after ?? (place > 0 ? [shown[place - 1].id] : [])),
    content: stepBox(run, step),
    done: step.status === "succeeded",
    loop: step.onFailGoto
      ? {
          to: step.onFailGoto,
          taken: !!step.fixRounds,
          label: step.fixRounds ? `fix ${step.fixRounds} of ${step.maxRetries}` : "",
        }
      : null,
  }));
  const legend = boxes.some((box) => box.loop) && h("span", { class: "legend" }, "fix round");
  return panel(
    "Pipeline",
    legend,
    h("div", { id: "pipeline", class: "scroller" }, drawGraph(boxes, room, 62)),
  );
}

/** @param {Run} run */
export function workers(run) {
  const working = run.attempts.filter((attempt) => attempt.status === "running");
  const rows = working.map((attempt) => {
    const lines = run.activity[attempt.id] ?? [];
    const about = dotted(
      attempt.agent,
      attempt.nudges && plural(attempt.nudges, "nudge"),
      attempt.usage && `${compact(attempt.usage.total)} tokens`,
    );
    const head = h(
      "div",
      { class: "worker-head" },
      mark("running"),
      h(
        "button",
        { class: "link clip", "data-step": attempt.step, "data-attempt": attempt.id },
        workerName(attempt),
      ),
      attempt.cause && badge("loop", attempt.cause),
      h("span", { class: "muted clip" }, about),
      h("b", {}, duration(run.took(attempt))),
    );
    const latest = lines
      .slice(working.length > 2 ? -1 : 0)
      .map((line) => h("li", { class: "clip", "data-key": line }, line));
    return h(
      "li",
      { "data-key": attempt.id },
      head,
      latest.length > 0 && h("ol", { class: "activity" }, latest),
    );
  });
  return (
    rows.length > 0 &&
    panel("At work", plural(rows.length, "worker"), h("ul", { class: "workers scroller" }, rows))
  );
}

/** @param {Run} run Shows the items and candidates of this run, and the checklists that agents keep. */
export function checklists(run) {
  /** @type {(step: ShownStep) => number} */
  const rank = (step) => Number(step.status !== "running");
  return run.steps.toSorted((a, b) => rank(a) - rank(b)).flatMap((step) => {
    const parts = step.parts.map(({ name, text, status, note }) => {
      const attempt = run.attemptsOf(step.id).findLast(({ part }) => part === name);
      const opens = h(
        "button",
        { "data-step": step.id, "data-attempt": attempt?.id },
        text ?? name,
      );
      return h(
        "li",
        { class: status },
        mark(status),
        opens,
        note && h("span", { class: "muted" }, note),
      );
    });
    const tasks = (step.tasks ?? []).map(({ status, level, text }) =>
      h(
        "li",
        { class: `${TASK_MARKS[status]}${level ? " sub" : ""}` },
        mark(TASK_MARKS[status]),
        h("span", {}, text),
      ),
    );
    return Object.entries({ Workers: parts, Checklist: tasks }).flatMap(([title, rows]) => {
      const done = rows.filter((row) => row.classList.contains("succeeded")).length;
      const list = h(
        "ul",
        { class: `tasks scroller${step.status === "running" ? "" : " still"}`, tabindex: 0 },
        rows,
      );
      const gauge = h(
        "div",
        { class: "tasks-meter", "data-tone": "good" },
        meter(done / rows.length),
      );
      return rows.length > 0
        ? [panel(`${title} of ${step.id}`, `${done} of ${rows.length}`, gauge, list)]
        : [];
    });
  });
}

/**
 * Maps times to positions between 0 and 100, and shortens long pauses.
 * @param {Run} run
 */
function timeScale(run) {
  const spans = busySpans(run.attempts, run.now);
  const longestPause = Math.max(busyTime(run.attempts, run.now) / 25, 1000);
  /** @type {{at: number, removed: number}[]} */
  const cuts = spans.slice(1).flatMap(({ from }, place) => {
    const removed = from - spans[place].to - longestPause;
    return removed > 0 ? [{ at: from, removed }] : [];
  });
  /** @type {(time: number) => number} */
  const offset = (time) =>
    cuts.reduce(
      (left, { at, removed }) => (at <= time ? left - removed : left),
      time - spans[0].from,
    );
  const [first, last] = [spans[0].from, spans[spans.length - 1].to];
  const length = Math.max(offset(last), 1);
  return {
    first,
    last,
    cuts,
    percent: (/** @type {number} */ time) => (offset(time) / length) * 100,
  };
}

/** @param {Run} run */
export function timeline(run) {
  if (run.attempts.length === 0) return false;
  const { first, last, cuts, percent } = timeScale(run);
  /** @type {Map<string, Attempt[]>} */
  const lanes = new Map();
  for (const attempt of run.steps.flatMap((step) => run.attemptsOf(step.id))) {
    lanes.set(workerName(attempt), [...(lanes.get(workerName(attempt)) ?? []), attempt]);
  }
  const rows = [...lanes].map(([name, attempts]) => {
    const bars = attempts.map((attempt) => {
      const [from, to] = [percent(attempt.startedAt), percent(attempt.endedAt ?? run.now)];
      const title = dotted(
        `${name}, attempt ${attempt.number}`,
        attempt.outcome ?? MARKS[attempt.status].words,
        duration(run.took(attempt)),
        attempt.note,
      );
      const style = `left:min(${from.toFixed(1)}%, 100% - 4px);width:${(to - from).toFixed(1)}%`;
      const tone = MARKS[attempt.status].tone;
      return h("button", {
        class: `bar ${attempt.status}`,
        style,
        title,
        "data-tone": tone,
        "data-step": attempt.step,
        "data-attempt": attempt.id,
      });
    });
    const total = h("span", { class: "muted" }, duration(busyTime(attempts, run.now)));
    return h(
      "li",
      { "data-key": name },
      h(
        "span",
        { class: "lane", title: name },
        h("span", { class: "clip" }, attempts[0].step),
        attempts[0].part && h("span", { class: "muted" }, attempts[0].part),
      ),
      h("span", { class: "track" }, bars),
      total,
    );
  });
  /** @type {(time: number) => string} */
  const clock = (time) =>
    new Date(time).toLocaleTimeString([], {
      timeStyle: last - first < 600_000 ? "medium" : "short",
    });
  const span = dotted(`${clock(first)} to ${clock(last)}`, cuts.length && "pauses shortened");
  return panel("Timeline", span, h("ul", { class: "timeline scroller" }, rows));
}
