//! Where a run stands: the facts that several views derive from its state.

use serde::{Deserialize, Serialize};

use crate::engine::{Attempt, Phase, State};
use crate::journal::{Finish, Outcome};
use crate::model::Usage;

/// How a run is doing, under the names that scripts see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunStatus {
    Running,
    Succeeded,
    Failed,
    Unknown,
    StillRunning,
    Paused,
    OverBudget,
    Interrupted,
    /// It has no ending and no coordinator.
    Abandoned,
    /// It was taken back to before a step, and has not gone on since.
    Rewound,
}

impl RunStatus {
    /// `attended` says whether a coordinator is going on with it.
    pub fn of(state: &State, attended: bool) -> Self {
        match state.conclusion.as_ref().map(|conclusion| conclusion.finish) {
            _ if state.undo.is_some() => Self::Rewound,
            None if attended => Self::Running,
            None => Self::Abandoned,
            Some(Finish::Succeeded) => Self::Succeeded,
            Some(Finish::Failed) => Self::Failed,
            Some(Finish::Unknown) => Self::Unknown,
            Some(Finish::StillRunning) => Self::StillRunning,
            Some(Finish::Paused) => Self::Paused,
            Some(Finish::OverBudget) => Self::OverBudget,
            Some(Finish::Interrupted) => Self::Interrupted,
        }
    }

    /// The nearest of the kit's five verdicts.
    pub fn overall(self) -> Self {
        match self {
            Self::Paused
            | Self::OverBudget
            | Self::Interrupted
            | Self::Abandoned
            | Self::Rewound => Self::Unknown,
            verdict => verdict,
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Unknown => "stopped with an unknown outcome",
            Self::StillRunning => "still running",
            Self::Paused => "paused",
            Self::OverBudget => "over budget",
            Self::Interrupted => "interrupted",
            Self::Abandoned => "stopped without an ending",
            Self::Rewound => "rewound",
        }
    }
}

/// How a step or an attempt is doing, in the kit's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepStatus {
    Pending,
    Running,
    WaitingApproval,
    Succeeded,
    Failed,
    Skipped,
    Unknown,
}

impl StepStatus {
    pub fn words(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::WaitingApproval => "at a gate",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Unknown => "unknown",
        }
    }
}

impl From<Outcome> for StepStatus {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Passed => Self::Succeeded,
            Outcome::NoVerdict | Outcome::Lost | Outcome::Stopped => Self::Unknown,
            outcome if outcome.pauses() => Self::Unknown,
            _ => Self::Failed,
        }
    }
}

/// The step and the reason that a run's ending names.
pub fn reason(state: &State) -> String {
    let Some(conclusion) = state.conclusion.as_ref().filter(|_| state.undo.is_none()) else {
        return String::new();
    };
    let is_answered =
        state.questions.iter().any(|q| q.answer.is_some() && q.text == conclusion.reason)
            && !state.open_questions().any(|question| question.blocks());
    match &conclusion.step {
        Some(step) if is_answered => format!("{step} has its answer, and waits for a resume"),
        Some(step) if conclusion.reason.is_empty() => format!("at {step}"),
        Some(step) => format!("{step}: {}", conclusion.reason),
        None => conclusion.reason.clone(),
    }
}

/// The steps that have passed, and those that are part of the run.
pub fn progress(state: &State) -> (usize, usize) {
    let with = |phase: Phase| state.steps.iter().filter(|step| step.phase == phase).count();
    (with(Phase::Passed), state.steps.len() - with(Phase::Skipped))
}

/// How long an attempt took, or has taken by `now`.
pub fn took(attempt: &Attempt, now: i64) -> i64 {
    (attempt.ended_at.unwrap_or(now) - attempt.started_at).max(0)
}

/// How many of the attempts are an agent's whose spending is unknown.
pub fn unmetered<'a>(attempts: impl IntoIterator<Item = &'a Attempt>) -> usize {
    attempts.into_iter().filter(|a| a.agent.is_some() && a.usage().is_none()).count()
}

/// What the run is known to have spent, if anything is known.
pub fn spent(state: &State) -> Option<Usage> {
    state.attempts.iter().any(|attempt| attempt.usage().is_some()).then_some(state.spent)
}
