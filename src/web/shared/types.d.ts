// The data of the status page. `src/report/status.rs` writes the status, and `src/report/page/` the rest.

export type Mark =
  "pending" | "running" | "waiting-approval" | "succeeded" | "failed" | "skipped" | "unknown";

export interface Usage {
  in: number;
  out: number;
  cacheRead: number;
  cacheWrite: number;
  total: number;
  usd?: number | null;
  note?: string;
}

export interface Step {
  id: string;
  title: string;
  agent: string;
  writes: string;
  progress: string | null;
  parallel: string | null;
  status: Mark;
  attempt: number;
  startedAt: number | null;
  endedAt: number | null;
  note: string | null;
  tasks: { status: "todo" | "doing" | "done"; level: number; text: string }[] | null;
  usage?: Usage | null;
  // Runs of the Node kit have none of the following fields.
  after?: string[];
  disabled?: boolean;
  gate?: boolean;
  onFailGoto?: string | null;
  fixRounds?: number;
  maxRetries?: number;
  parts?: { name: string; text: string | null; status: Mark; note: string }[];
}

export interface Attempt {
  id: number;
  step: string;
  part?: string | null;
  number: number;
  cause?: string | null;
  agent: string;
  isCommand?: boolean;
  writes: string;
  startedAt: number;
  endedAt: number | null;
  status: Mark;
  outcome?: string | null;
  note: string;
  nudges?: number;
  usage?: Usage | null;
}

export interface Hint {
  label: string;
  command: string;
}

export interface Need {
  kind: "gate" | "confirm" | "question" | "dialog" | "limit";
  step: string | null;
  headline: string;
  text: string;
  options: string[];
  commands: Hint[];
}

export interface Flow {
  standing: string;
  reason: string;
  branch?: string | null;
  runtime?: string;
  budget: { tokens?: number | null; usd?: number | null; minutes?: number | null };
  workedMs: number;
  needs: Need[];
  next: Hint[];
  attempts: Attempt[];
}

export interface Status {
  meta: {
    runId: string;
    objective: string;
    config: string;
    worktree: string;
    startedAt: number;
    updatedAt: number;
    usage?: Usage;
  };
  overall: string;
  steps: Step[];
  flow?: Flow;
}

export interface Diff {
  document: string;
  version: string;
  files: number;
  insertions: number;
  deletions: number;
}

export interface Index {
  files: { path: string; step: string; bytes: number; mtime: number; document: string }[];
  /** By attempt id. */
  earlier: Record<string, { bytes: number; document: string } | undefined>;
  /** The key is an attempt's id, `run`, or `step-` and the first attempt's id for a step with several units. */
  diffs: Record<string, Diff | undefined>;
  runs: string[];
}

export interface Pulse {
  at: number;
  presence: "attended" | "gone" | "frozen";
  /** When the status and the index were last written. */
  status: number;
  index: number;
  activity: Record<string, string[] | undefined>;
}

/** A document of the viewer. `text` is null for a binary file. */
export interface Content {
  text: string | null;
  html?: string | null;
  isCut?: boolean;
}

export interface Update {
  status: Status;
  index: Index;
  pulse: Pulse | null;
  /** The coordinator should be running, but its heartbeat has stopped. */
  isSilent: boolean;
}

declare global {
  interface Window {
    __STATUS?: Status;
    __ON_STATUS?: () => void;
    __ON_VIEW?: (value: unknown) => void;
  }
}
