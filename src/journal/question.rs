//! What a run asks of people, and what it tells them.

use serde::{Deserialize, Serialize};

use crate::model::plan::StepId;
use crate::model::{AttemptId, UnitId};

/// What a question is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// May the run go on after this step?
    Gate(StepId),
    /// May the producers of this step's missing inputs run?
    Repair(StepId),
    /// May this command, whose outcome is unknown, run again?
    Repeat(UnitId),
    /// A worker's message.
    Mail { id: String, kind: MailKind, attempt: Option<AttemptId> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MailKind {
    Question,
    DecisionGate,
    Escalation,
    /// This mail only informs. No worker waits for an answer.
    MergeReady,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// This is true only for an explicit yes.
    pub yes: bool,
    /// The answer to a worker, or the words that came with a no.
    #[serde(default)]
    pub text: String,
    /// orca-flow gave the answer, because no person was there.
    #[serde(default)]
    pub automatic: bool,
}

/// Something worth knowing that changes no decision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    /// The worker has shown no activity for its `timeoutMs`.
    Silent,
    /// The worker waits at this dialog, which only a person may answer.
    Dialog(String),
    DialogGone,
    Warning(String),
}
