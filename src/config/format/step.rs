//! A step as it is written.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Agents, Tuning};

#[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct StepFile {
    /// # Id
    /// The name by which other steps and the command line refer to it.
    #[schemars(extend("x-group" = "Step"))]
    pub id: Option<String>,
    /// # Title
    /// The name that people see. It also heads the prompt.
    #[schemars(extend("x-group" = "Step"))]
    pub title: Option<String>,
    /// # Enabled
    /// A step that is off is skipped, unless --enable names it.
    #[schemars(extend("x-group" = "Step", "x-default" = true))]
    pub enabled: Option<bool>,
    /// # Instructions
    /// What the agent is to do. Placeholders: {out} {reads} {tasks} {artifacts} {item}.
    #[schemars(extend("x-group" = "Work"))]
    pub spec: Option<Text>,
    /// # Command
    /// Runs instead of an agent; exit 0 passes. A list of arguments may hold placeholders.
    #[schemars(extend("x-group" = "Work"))]
    pub run: Option<Run>,
    /// # Reads
    /// The earlier steps whose artifacts are its input.
    #[schemars(extend("x-group" = "Files", "x-refers" = "step"))]
    pub reads: Vec<String>,
    /// # Writes
    /// Its artifact, in the artifacts folder. Unset, it is named after the step; but an
    /// agent's step must name it if it uses `{out}` or is read.
    #[schemars(extend("x-group" = "Files"))]
    pub writes: Option<String>,
    /// # Checklist
    /// A file that the agent ticks off as it works, shown on the status page.
    #[schemars(extend("x-group" = "Files"))]
    pub progress: Option<String>,
    /// # Waits for
    /// It starts once these steps have passed. Unset, it waits for all before it.
    #[schemars(extend("x-group" = "Order", "x-refers" = "step"))]
    pub after: Option<Vec<String>>,
    /// # Runs beside
    /// The step just before it, with which it starts.
    #[schemars(extend("x-group" = "Order", "x-refers" = "step"))]
    pub parallel_with: Option<String>,
    /// # On standby
    /// It is skipped until a later step fails and goes back to it.
    #[schemars(extend("x-group" = "Order", "x-default" = false))]
    pub standby: Option<bool>,
    /// # On failure go back to
    /// The earlier step that gets this one's report after a FAIL verdict.
    #[schemars(extend("x-group" = "Checks", "x-refers" = "step"))]
    pub on_fail_goto: Option<String>,
    /// # Fix rounds
    /// How often it may send the work back. Unset, the pipeline's number counts.
    #[schemars(extend("x-group" = "Checks"))]
    pub max_retries: Option<u32>,
    /// # Needs a verdict
    /// Its artifact must say VERDICT: PASS. Always so for a step that can go back.
    #[schemars(extend("x-group" = "Checks", "x-default" = false))]
    pub verdict: Option<bool>,
    /// # Read-only
    /// If it changes a file of the project, its result is void.
    #[schemars(extend("x-group" = "Checks", "x-default" = false))]
    pub read_only: Option<bool>,
    /// # Approval gate
    /// In manual mode, the run waits for your yes after it.
    #[schemars(extend("x-group" = "Checks", "x-default" = false))]
    pub gate: Option<bool>,
    /// # Interview
    /// In manual mode, the agent asks you questions before it writes.
    #[schemars(extend("x-group" = "Checks", "x-default" = false))]
    pub interactive: Option<bool>,
    /// # Skills
    /// The skills that its agent gets.
    #[schemars(extend("x-group" = "Tools", "x-refers" = "skills"))]
    pub skills: Vec<String>,
    /// # MCP servers
    /// The servers that its agent may call.
    #[schemars(extend("x-group" = "Tools", "x-refers" = "mcpServers"))]
    pub mcp: Vec<String>,
    /// # For each item of
    /// One worker for each checklist item in that step's artifact, each in its own worktree.
    #[schemars(extend("x-group" = "Fan-out", "x-refers" = "step"))]
    pub for_each: Option<String>,
    /// # Candidates
    /// This many candidates do the same task, and one result is kept.
    #[schemars(range(min = 2, max = 64), extend("x-group" = "Fan-out"))]
    pub candidates: Option<u32>,
    /// # Picking the winner
    /// Without it, the first candidate that passes wins.
    #[schemars(extend("x-group" = "Fan-out"))]
    pub pick: Option<Pick>,
    #[serde(flatten)]
    pub tuning: Tuning,
}

#[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Pick {
    /// # Test command
    /// Runs in each candidate's worktree. Only those that pass it can win.
    pub run: Option<Run>,
    /// # Judge
    /// The agent that names the winner. Unset, it is the step's own.
    pub agent: Option<Agents>,
    /// # Judge's instructions
    /// What makes one result better than another.
    pub spec: Option<Text>,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(extend("x-widget" = "text"))]
pub(crate) enum Text {
    Whole(String),
    Lines(Vec<String>),
}

impl Text {
    pub(crate) fn joined(&self) -> String {
        match self {
            Self::Whole(text) => text.clone(),
            Self::Lines(lines) => lines.join("\n"),
        }
    }
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(extend("x-widget" = "command"))]
pub(crate) enum Run {
    Shell(String),
    Argv(Vec<String>),
}
