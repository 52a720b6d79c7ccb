//! Decides when a run ends or pauses, and with what result.

use super::actions::{Action, wanted};
use super::decide::Blockers;
use super::{Phase, State, fix};
use crate::journal::{Conclusion, Outcome, RunOutcome, StopReason};
use crate::model::plan::StepId;

/// Returns the run's conclusion, if no action that could change the conclusion is in progress.
pub(super) fn conclude(run: &State, blockers: &Blockers) -> Option<Conclusion> {
    // The run does not wait for an interactive worker that has passed its time limit.
    let is_passive = |action: &Action| match action {
        Action::WatchBudget => true,
        Action::Work { attempt, .. } => run.attempt(*attempt).capped && run.stopping.is_none(),
        _ => false,
    };
    if !wanted(run, blockers).iter().all(is_passive) {
        return None;
    }
    let end = |finish, step: Option<&StepId>, reason: String| {
        Some(Conclusion { finish, step: step.cloned(), reason })
    };
    let unfinished = |phase| run.each_step().find(|(_, state)| state.phase == phase);
    if run.steps.iter().all(|state| state.is_passed_or_skipped()) {
        return end(RunOutcome::Succeeded, None, String::new());
    }
    let next = unfinished(Phase::Running).or(unfinished(Phase::Pending)).map(|(step, _)| &step.id);
    if run.stopping == Some(StopReason::Interrupted) {
        return end(RunOutcome::Interrupted, next, String::new());
    }
    if let Some(attempt) = run.open_attempts().next() {
        let mut reason = "it passed its hard cap and is still running".to_owned();
        reason.extend(attempt.dialog.iter().map(|dialog| format!(", parked on {dialog}")));
        return end(RunOutcome::StillRunning, Some(&attempt.unit.step), reason);
    }
    let failures = run.each_step().filter_map(|(step, state)| match &state.phase {
        Phase::Failed(result) if fix::due_jump(run, step, state).is_none() => {
            Some((step, state, result))
        }
        _ => None,
    });
    // A real failure takes priority over an outcome that only pauses the run.
    if let Some((step, state, result)) = failures.min_by_key(|(.., it)| it.outcome.pauses()) {
        let finish = match result.outcome {
            outcome if outcome.pauses() => RunOutcome::Paused,
            Outcome::NoVerdict | Outcome::Lost => RunOutcome::Unknown,
            _ => RunOutcome::Failed,
        };
        return end(finish, Some(&step.id), fix::failure_reason(run, step, state, &result.note));
    }
    if let Some(StopReason::Budget(spent)) = &run.stopping {
        return end(RunOutcome::OverBudget, next, spent.clone());
    }
    match run.open_questions().find(|question| question.blocks()) {
        Some(question) => end(RunOutcome::Paused, question.step.as_ref(), question.text.clone()),
        None => end(RunOutcome::Failed, next, "no step can start".into()),
    }
}
