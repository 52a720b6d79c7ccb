// The data of the overview. `src/batch/page.rs` writes it.
import type { Hint, Mark } from "../shared/types.js";

export interface Glance {
  number: number;
  config: string;
  worktree: string;
  startedAt: number;
  updatedAt: number;
  steps: { id: string; status: Mark }[];
  tokens: number | null;
  usd: number | null;
  partial: boolean;
  needs: { headline: string; text: string; commands: Hint[] }[];
  next: Hint[];
  fetch: Hint | null;
}

export interface Entry {
  entry: number;
  name: string | null;
  title: string;
  environment: string | null;
  verdict: "succeeded" | "waiting" | "running" | "paused" | "failed";
  words: string;
  note: string;
  link: string | null;
  run: Glance | null;
}

export interface Batch {
  name: string;
  command: string;
  attended: boolean;
  at: number;
  entries: Entry[];
}
