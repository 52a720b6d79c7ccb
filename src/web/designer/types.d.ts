// What the designer's server sends.

export type Path = (string | number)[];

/** Any value, because a config that is being edited may be wrong anywhere. */
export type Json = any;

export interface Schema {
  title?: string;
  description?: string;
  type?: string | string[];
  enum?: (string | null)[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  "x-group"?: string;
  "x-refers"?: string;
  "x-widget"?: string;
  "x-default"?: Json;
}

/** One value of the config, and what the schema says of it. */
export interface Field {
  path: Path;
  schema: Schema;
  /** The value that applies while the field is unset. */
  fallback?: Json;
}

export interface Problem {
  severity: "error" | "warning";
  message: string;
  fix: string;
  path: Path;
  line: number;
}

/** A step of the plan, with its defaults filled in. */
export interface PlannedStep {
  id: string;
  title: string;
  selection: string;
  work: { agent?: { agents: { command: string[] }[] }; argv?: string[]; shell?: string };
  writes: string;
  reads: string[];
  after: string[];
  on_fail_goto: string | null;
  max_retries: number;
}

export interface Analysis {
  text: string;
  /** Null while the text has a syntax error. */
  value: Json;
  problems: Problem[];
  steps: PlannedStep[];
}

export interface Project {
  project: string;
  configs: string[];
  defaultConfig: string;
  builtIns: { name: string; text: string }[];
  schema: Schema;
}

export type Edit =
  | { op: "set" | "insert"; path: Path; value: Json }
  | { op: "remove"; path: Path }
  | { op: "move"; path: Path; to: number }
  | { op: "rename"; path: Path; to: string };
