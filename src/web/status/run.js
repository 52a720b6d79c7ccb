// A run as the page sees it at one moment.

/** @import { Attempt, Flow, Mark, Update, Status } from "../shared/types.js" */

/**
 * The kit keeps only each step's latest attempt.
 * @param {Status} status
 * @returns {Flow}
 */
function flowOfKit({ overall, steps }) {
  const attempts = steps.flatMap(
    ({ id, attempt, agent, writes, startedAt, endedAt, status, note, usage }, place) =>
      startedAt
        ? [
            {
              id: place,
              step: id,
              number: attempt,
              agent,
              writes,
              startedAt,
              endedAt,
              status,
              note: note ?? "",
              usage,
            },
          ]
        : [],
  );
  return { standing: overall, reason: "", budget: {}, workedMs: 0, needs: [], next: [], attempts };
}

/** @typedef {ReturnType<typeof buildRun>} Run */

/** @param {Update} update */
export function buildRun({ status, index, pulse, isSilent }) {
  const flow = status.flow ?? flowOfKit(status);
  const standing = flow.standing === "running" && isSilent ? "abandoned" : flow.standing;
  const isLive = standing === "running";
  const lastSeen = Math.max(
    status.meta.updatedAt,
    flow.standing === "running" ? (pulse?.at ?? 0) : 0,
  );
  const now = isLive && pulse?.presence !== "frozen" ? Date.now() : lastSeen;

  // Without a coordinator, nobody knows whether a worker is still working.
  /** @type {<T extends {status: Mark}>(work: T) => T} */
  const doubted = (work) =>
    !isLive && work.status === "running" ? { ...work, status: "unknown" } : work;
  const attempts = flow.attempts.map(doubted);
  const steps = status.steps.map((step) => ({
    ...doubted(step),
    parts: step.parts?.map(doubted) ?? [],
  }));
  /** @type {Map<string, Attempt[]>} */
  const byStep = new Map(steps.map((step) => [step.id, []]));
  for (const attempt of attempts) byStep.get(attempt.step)?.push(attempt);

  return {
    ...status.meta,
    ...flow,
    standing,
    isLive,
    now,
    steps,
    attempts,
    index,
    activity: pulse?.activity ?? {},
    /** @param {string} id */
    attemptsOf: (id) => byStep.get(id) ?? [],
    /** @param {Attempt} attempt */
    took: (attempt) => (attempt.endedAt ?? now) - attempt.startedAt,
  };
}

/** @param {Attempt} attempt */
export function workerName({ step, part }) {
  return part ? `${step} · ${part}` : step;
}

/**
 * Returns the spans of time in which at least one of the attempts was running.
 * @param {Attempt[]} attempts Oldest first.
 * @param {number} now
 */
export function busySpans(attempts, now) {
  /** @type {{from: number, to: number}[]} */
  const spans = [];
  for (const { startedAt, endedAt } of attempts) {
    const last = spans.at(-1);
    if (last && startedAt <= last.to) last.to = Math.max(last.to, endedAt ?? now);
    else spans.push({ from: startedAt, to: endedAt ?? now });
  }
  return spans;
}

/**
 * @param {Attempt[]} attempts
 * @param {number} now
 */
export function busyTime(attempts, now) {
  return busySpans(attempts, now).reduce((sum, { from, to }) => sum + to - from, 0);
}
