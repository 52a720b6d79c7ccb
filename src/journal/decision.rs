//! The types in which the engine's decisions are stored.

use serde::{Deserialize, Serialize};

use crate::model::plan::StepId;

/// Why an attempt starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    #[default]
    First,
    /// A judging step failed, or a person sent the step back from its gate.
    Fix,
    /// A step that this step depends on ran again.
    Rerun,
    /// A later step found this step's artifact missing.
    Repair,
    /// The previous attempt gave no usable result.
    Retry,
    /// The previous attempt was stopped, or reached a usage limit.
    Continue,
    /// The unit's work has a merge conflict.
    Conflict,
}

/// How an attempt or a step ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    /// A FAIL verdict. This is the only outcome that follows `onFailGoto`.
    Rejected,
    NoArtifact,
    NoVerdict,
    /// A read-only step changed files.
    Tampered,
    /// A fix round changed nothing.
    Unchanged,
    Crashed,
    TimedOut,
    Limited,
    LoggedOut,
    /// A command asked for a person.
    NeedsPerson,
    Stopped,
    /// The worker died and left no result.
    Lost,
    /// A person said no.
    Declined,
    /// An input is missing or unusable.
    NoInput,
    /// The work could not be merged.
    Unmerged,
}

impl Outcome {
    /// Returns whether the run pauses after this outcome. After other bad outcomes it fails.
    pub(crate) fn pauses(self) -> bool {
        matches!(self, Self::Limited | Self::LoggedOut | Self::NeedsPerson)
    }
}

/// An outcome, and what a person should know about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExplainedOutcome {
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub note: String,
}

impl ExplainedOutcome {
    pub fn new(outcome: Outcome, note: impl Into<String>) -> Self {
        Self { outcome, note: note.into() }
    }
}

/// What follows a settled attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FollowUp {
    Done,
    Merge,
    Again(Cause),
    /// Ask a person whether to run the command again.
    Ask,
    Fail,
}

/// What a nudge asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NudgeReason {
    Artifact,
    /// The artifact has only this many bytes.
    Size(u64),
    Verdict,
    Pick,
}

/// Why an agent cannot take work at the moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentUnavailable {
    /// The agent is at a usage limit until this time, in epoch milliseconds.
    Limited(i64),
    /// What went wrong, with the command that fixes it.
    LoggedOut(String),
}

/// Within a fix round, step `from` asks step `to` for a fix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FixRequest {
    pub from: StepId,
    pub to: StepId,
}

/// An input that is not usable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MissingInput {
    pub producer: StepId,
    /// The file's size, if the file exists but is too small.
    pub bytes: Option<u64>,
}

/// Why all workers are being ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    /// A signal, or `orca-flow stop`.
    Interrupted,
    /// Which budget is spent.
    Budget(String),
}

/// How a run ended. A resume may continue the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunOutcome {
    Succeeded,
    Failed,
    /// A judging step gave no verdict.
    Unknown,
    /// A worker passed its hard cap and was left alive.
    StillRunning,
    /// The run needs a person.
    Paused,
    OverBudget,
    Interrupted,
}

/// A run's outcome, the step that caused it, and the reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conclusion {
    pub finish: RunOutcome,
    pub step: Option<StepId>,
    pub reason: String,
}
