//! The checked pipeline: what `config` makes, the journal stores and the engine runs.
//!
//! Every default is resolved and every reference is valid. These types are part of the journal's
//! format, so a new field needs `#[serde(default)]`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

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
    /// The config's worktree pin.
    pub worktree: Option<String>,
    pub auto_create_worktree: bool,
    pub open_status: bool,
}

impl Plan {
    /// The step with this id, if there is one.
    pub fn step(&self, id: &str) -> Option<&Step> {
        self.steps.iter().find(|step| step.id.as_str() == id)
    }

    /// The config's price for this agent's tokens, if it has one.
    pub fn price(&self, agent: &AgentChoice) -> Option<&Price> {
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
    /// Of the config's text, to notice a change on resume.
    pub digest: String,
}

/// A step's name in the config.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StepId(Arc<str>);

impl StepId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for StepId {
    fn from(id: &str) -> Self {
        Self(id.into())
    }
}

impl fmt::Display for StepId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// One node of the pipeline.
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
    /// Producers of its inputs; each is an ancestor through `after`.
    pub reads: Vec<StepId>,
    /// The steps that it directly waits for, from `after` or from its place in the list. A step
    /// that is left out still passes on the wait for its own `after`. There is no cycle.
    pub after: Vec<StepId>,
    /// The step that leads its parallel group.
    pub parallel_with: Option<StepId>,
    /// An ancestor that a FAIL verdict sends the run back to.
    pub on_fail_goto: Option<StepId>,
    /// How many fix rounds this step may ask for.
    pub max_retries: u32,
    /// It needs an explicit pass.
    pub judging: bool,
    pub read_only: bool,
    /// It is read-only and may overlap a writer, so it works on a copy of the tree.
    pub snapshot: bool,
    /// Counts in manual mode only.
    pub gate: bool,
    /// It talks with the user in this run.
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
    /// How it fans out, if it does.
    pub fn fan_kind(&self) -> Option<&FanKind> {
        self.fan.as_ref().map(|fan| &fan.kind)
    }
}

/// Whether a step is part of this run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    #[default]
    Selected,
    /// Before `--from`: a fix loop or a repair brings it back.
    Earlier,
    /// Left out by `--only`: only a repair brings it back.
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
    /// A line for the shell, with nothing spliced in.
    Shell(String),
}

impl Default for Work {
    fn default() -> Self {
        Self::Shell(String::new())
    }
}

impl Work {
    /// The agents that may do it; none for a command.
    pub fn agents(&self) -> &[AgentChoice] {
        match self {
            Self::Agent { agents, .. } => agents,
            Self::Argv(_) | Self::Shell(_) => &[],
        }
    }

    pub fn is_command(&self) -> bool {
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
    /// The program as the config names it.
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
    /// Silence before one warning.
    pub silence_ms: u64,
    /// The longest that an attempt may work.
    pub cap_ms: u64,
    pub gate_ms: u64,
    /// More tries after a crash.
    pub start_retries: u32,
    pub nudge_retries: u32,
    /// How long an interactive agent's screen stands still before it counts as idle.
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

/// A step that runs as several workers, each in a worktree of its own.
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
    /// Rivals on one task. Rival n starts with the nth agent of the list, round and round.
    Candidates {
        count: u32,
        /// A command, run in each rival's worktree; only rivals that pass it can win.
        check: Option<Work>,
        /// An agent that names the winner. Without one, the first rival that passed wins.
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
    Inline {
        description: String,
        prompt: String,
    },
}

/// An MCP server. Its strings keep their `${env:NAME}` references unexpanded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct McpServer {
    pub transport: Transport,
    /// Keys that we do not know, passed on as they are.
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
