//! The words that the engine's decisions are written in.

use serde::{Deserialize, Serialize};

use crate::model::plan::StepId;

/// Why an attempt starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    First,
    /// A judging step failed, or a person sent it back from a gate.
    Fix,
    /// A step that it depends on ran again.
    Rerun,
    /// A later step found its artifact missing.
    Repair,
    /// The attempt before it came to nothing.
    Retry,
    /// The attempt before it was stopped, or met a limit.
    Continue,
    /// Its work does not merge.
    Conflict,
}

/// What came of an attempt or a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    /// A FAIL verdict: the only outcome that follows `onFailGoto`.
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
    /// Its worker died and left no result.
    Lost,
    /// A person said no.
    Declined,
    /// An input is missing or unusable.
    NoInput,
    /// Its work could not be merged.
    Unmerged,
}

impl Outcome {
    /// Whether it leaves the run paused rather than failed.
    pub fn pauses(self) -> bool {
        matches!(self, Self::Limited | Self::LoggedOut | Self::NeedsPerson)
    }
}

/// An outcome, and what a person should know about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub note: String,
}

impl Ruling {
    pub fn new(outcome: Outcome, note: impl Into<String>) -> Self {
        Self { outcome, note: note.into() }
    }
}

/// What follows a settled attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Then {
    Done,
    Merge,
    Again(Cause),
    /// Ask a person whether to run it again.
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

/// Why an agent gets no work for now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentUnavailable {
    /// Until this time, in epoch milliseconds.
    Limited(i64),
    /// What went wrong, with the command that fixes it.
    LoggedOut(String),
}

/// One edge of a fix round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Jump {
    pub from: StepId,
    pub to: StepId,
}

/// An input that is not usable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub producer: StepId,
    /// Its size, if it is there but too small.
    pub bytes: Option<u64>,
}

/// Why all workers are being ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// A signal, or `orca-flow stop`.
    Interrupted,
    /// Which budget is spent.
    Budget(String),
}

/// How a run ended, for now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    Succeeded,
    Failed,
    /// A judging step gave no verdict.
    Unknown,
    /// A worker passed its hard cap and was left alive.
    StillRunning,
    /// It needs a person.
    Paused,
    OverBudget,
    Interrupted,
}

/// A run's ending, the step concerned and the reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conclusion {
    pub finish: Finish,
    pub step: Option<StepId>,
    pub reason: String,
}
