//! The status of a run and of its steps, which several views derive from the state.

use serde::{Deserialize, Serialize};

use crate::engine::{Attempt, Phase, State};
use crate::journal::{Outcome, RunOutcome};
use crate::model::Usage;

/// The status of a run. Scripts see the serialized names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum RunStatus {
    Running,
    Succeeded,
    Failed,
    Unknown,
    StillRunning,
    Paused,
    OverBudget,
    Interrupted,
    /// The run has not ended, and has no coordinator.
    Abandoned,
    /// The run was rewound, and has not been resumed since.
    Rewound,
}

impl RunStatus {
    /// Returns the name that scripts see, which is also the serialised name.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::StillRunning => "still-running",
            Self::OverBudget => "over-budget",
            Self::Unknown => "unknown",
            Self::Abandoned => "abandoned",
            single_word => single_word.words(),
        }
    }

    /// Returns the status. `attended` says whether the run has a live coordinator.
    pub(crate) fn of(state: &State, attended: bool) -> Self {
        match state.conclusion.as_ref().map(|conclusion| conclusion.finish) {
            _ if state.undo.is_some() => Self::Rewound,
            None if attended => Self::Running,
            None => Self::Abandoned,
            Some(RunOutcome::Succeeded) => Self::Succeeded,
            Some(RunOutcome::Failed) => Self::Failed,
            Some(RunOutcome::Unknown) => Self::Unknown,
            Some(RunOutcome::StillRunning) => Self::StillRunning,
            Some(RunOutcome::Paused) => Self::Paused,
            Some(RunOutcome::OverBudget) => Self::OverBudget,
            Some(RunOutcome::Interrupted) => Self::Interrupted,
        }
    }

    /// Returns the nearest of the five statuses that the Node kit has.
    pub(crate) fn overall(self) -> Self {
        match self {
            Self::Running | Self::Succeeded | Self::Failed | Self::StillRunning => self,
            _ => Self::Unknown,
        }
    }

    pub(crate) fn words(self) -> &'static str {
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

/// The status of a step or an attempt, with the names that the Node kit uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum StepStatus {
    Pending,
    Running,
    WaitingApproval,
    Succeeded,
    Failed,
    Skipped,
    Unknown,
}

impl StepStatus {
    pub(crate) fn words(self) -> &'static str {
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

/// Describes at which step the run ended, and why.
pub(crate) fn reason(state: &State) -> String {
    let (Some(conclusion), None) = (&state.conclusion, state.undo) else { return String::new() };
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

/// Returns how many steps have passed, and how many steps are part of the run.
pub(crate) fn progress(state: &State) -> (usize, usize) {
    let with = |phase: Phase| state.steps.iter().filter(|step| step.phase == phase).count();
    (with(Phase::Passed), state.steps.len() - with(Phase::Skipped))
}

/// Returns how many milliseconds an attempt took, or has taken by `now`.
pub(crate) fn took(attempt: &Attempt, now: i64) -> i64 {
    (attempt.ended_at.unwrap_or(now) - attempt.started_at).max(0)
}

/// Counts the attempts by agents whose usage is unknown.
pub(crate) fn unmetered<'a>(attempts: impl IntoIterator<Item = &'a Attempt>) -> usize {
    attempts.into_iter().filter(|a| a.agent.is_some() && a.usage().is_none()).count()
}

/// Returns the run's known usage, or `None` if no attempt has reported any usage.
pub(crate) fn spent(state: &State) -> Option<Usage> {
    state.attempts.iter().any(|attempt| attempt.usage().is_some()).then_some(state.spent)
}
