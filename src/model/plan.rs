//! The checked pipeline: what `config` makes, the journal stores and the engine runs.
//!
//! Every default is resolved and every reference is valid. These types are part of the journal's
//! format, so a new field needs `#[serde(default)]`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A pipeline, resolved for one invocation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub source: Source,
    /// Every configured step in the config's order, including those that this run leaves out.
    pub steps: Vec<Step>,
    /// Relative to the worktree, with `/` separators.
    pub artifacts_dir: String,
    /// Gates and interviews are on, and workers' questions go to the user.
    pub manual: bool,
    pub budget: Budget,
    /// By model name, or else by agent name.
    pub prices: BTreeMap<String, Price>,
    pub skills: BTreeMap<String, Skill>,
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// The config's `defaults.worktree`: where every run takes place.
    pub worktree: Option<String>,
    pub auto_create_worktree: bool,
    pub open_status: bool,
}

impl Plan {
    pub fn step(&self, id: &str) -> Option<&Step> {
        self.steps.iter().find(|step| step.id.as_str() == id)
    }

    /// Returns the config's price for this agent's tokens.
    pub(crate) fn price(&self, agent: &AgentChoice) -> Option<&Price> {
        let by_model = agent.model.as_ref().and_then(|model| self.prices.get(model));
        by_model.or_else(|| self.prices.get(Path::new(agent.program()).file_stem()?.to_str()?))
    }
}

/// Where a plan came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// The file's name, or the built-in pipeline's.
    pub name: String,
    /// Absolute; `None` for a built-in pipeline.
    pub path: Option<PathBuf>,
    /// The digest of the config's text, by which a resume notices a change.
    pub digest: String,
}

text_id! {
    /// A step's name in the config.
    StepId
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    pub id: StepId,
    pub title: String,
    pub selection: Selection,
    pub work: Work,
    /// The artifact, relative to `artifacts_dir`.
    pub writes: String,
    /// The display-only checklist, relative to `artifacts_dir`.
    pub progress: Option<String>,
    /// The steps whose artifacts this step reads. Each is an ancestor through `after`.
    pub reads: Vec<StepId>,
    /// The steps that this step waits for directly, from `after` or from its position in the list.
    /// To wait for a skipped step is to wait for that step's own `after`. There is no cycle.
    pub after: Vec<StepId>,
    /// The first step of this step's parallel group.
    pub parallel_with: Option<StepId>,
    /// An ancestor that a FAIL verdict sends the run back to.
    pub on_fail_goto: Option<StepId>,
    /// How many fix rounds this step may ask for.
    pub max_retries: u32,
    /// The step passes only with an explicit PASS, or with exit status 0 if it is a command.
    pub judging: bool,
    pub read_only: bool,
    /// The step is read-only and may run beside a step that writes, so it gets a copy of the tree.
    pub snapshot: bool,
    /// A gate has an effect only in manual mode.
    pub gate: bool,
    /// The step's agent interviews the user in this run.
    pub interview: bool,
    /// `None`: interactive on Orca when a person is there, otherwise headless.
    pub headless: Option<bool>,
    /// `None`: the default of the mode that the agent runs in.
    pub permissions: Option<Permissions>,
    pub limits: Limits,
    pub skills: Vec<String>,
    pub mcp: Vec<String>,
    pub fan: Option<Fan>,
}

impl Step {
    /// Returns the first step of this step's parallel group, which may be the step itself.
    pub(crate) fn leader(&self) -> &StepId {
        self.parallel_with.as_ref().unwrap_or(&self.id)
    }

    pub(crate) fn fan_kind(&self) -> Option<&FanKind> {
        self.fan.as_ref().map(|fan| &fan.kind)
    }
}

/// Whether a step is part of this run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    #[default]
    Selected,
    /// The step is before `--from`, or on standby. A fix round or a repair adds it to the run.
    Earlier,
    /// `--only` leaves the step out. Only a repair adds it to the run.
    Excluded,
    Disabled,
}

/// What a worker runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// `agents` is never empty; later entries are fallbacks.
    Agent { agents: Vec<AgentChoice>, spec: String },
    /// An argument list, with placeholders.
    Argv(Vec<String>),
    /// A line for the shell. Placeholders are not filled.
    Shell(String),
}

impl Default for Work {
    fn default() -> Self {
        Self::Shell(String::new())
    }
}

impl Work {
    /// Returns the agents that may do the work. A command has no agents.
    pub(crate) fn agents(&self) -> &[AgentChoice] {
        match self {
            Self::Agent { agents, .. } => agents,
            Self::Argv(_) | Self::Shell(_) => &[],
        }
    }

    pub(crate) fn is_command(&self) -> bool {
        self.agents().is_empty()
    }
}

/// One entry of a step's agent list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentChoice {
    /// The agent's command line, split into words; never empty.
    pub command: Vec<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
}

impl AgentChoice {
    /// Returns the program as the config names it.
    pub fn program(&self) -> &str {
        self.command.first().map_or("", String::as_str)
    }
}

/// What an agent may do without asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Permissions {
    ReadOnly,
    Workspace,
    Full,
}

/// A step's time limits and retry budgets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// How long a worker may be silent before the user is warned.
    pub silence_ms: u64,
    /// The longest that an attempt may work.
    pub cap_ms: u64,
    pub gate_ms: u64,
    /// How many more attempts an agent gets after a crash.
    pub start_retries: u32,
    pub nudge_retries: u32,
    /// How long an interactive agent's screen must be unchanged before the agent counts as idle.
    pub nudge_ms: u64,
    /// The smallest usable artifact.
    pub min_bytes: u64,
    /// Attempts at making this step's artifact when a later step finds it missing.
    pub repair_attempts: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            silence_ms: 900_000,
            cap_ms: 3_600_000,
            gate_ms: 3_600_000,
            start_retries: 2,
            nudge_retries: 2,
            nudge_ms: 120_000,
            min_bytes: 200,
            repair_attempts: 3,
        }
    }
}

/// The settings of a step that has several units, each with a worker worktree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fan {
    pub kind: FanKind,
    pub max_parallel: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FanKind {
    /// One worker for each checklist item in this step's artifact, which is also in `reads`.
    ForEach(StepId),
    /// Several candidates do the same task. Candidate n starts with agent n of the list, and the
    /// list repeats if it is too short.
    Candidates {
        count: u32,
        /// A command that runs in each candidate's worktree. Only candidates that pass it can win.
        check: Option<Work>,
        /// An agent that names the winner. Without it, the first candidate that passed wins.
        judge: Option<Work>,
    },
}

/// What a run may spend, across resumes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Budget {
    pub tokens: Option<u64>,
    pub usd: Option<f64>,
    pub minutes: Option<f64>,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Skill {
    /// An absolute path: a folder with `SKILL.md`, or one file.
    Path(PathBuf),
    /// A skill that the config itself holds.
    Inline { description: String, prompt: String },
}

/// An MCP server. Its strings keep their `${env:NAME}` references unexpanded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct McpServer {
    pub transport: Transport,
    /// Unknown keys, which are passed to the agent unchanged.
    #[serde(default)]
    pub extra: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transport {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String> },
    Http { url: String, headers: BTreeMap<String, String> },
}

/// What the command line changes about a config.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overrides {
    pub only: Vec<String>,
    pub from: Option<String>,
    /// `ID=AGENT` as typed; the id `*` stands for every step.
    pub agents: Vec<String>,
    /// `--grill-me` or `--no-grill-me`.
    pub grill: Option<bool>,
    /// Disabled steps that `--enable` turns on.
    pub enable: Vec<String>,
    pub manual: bool,
}
