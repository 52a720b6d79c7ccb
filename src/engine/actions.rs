//! Lists the actions that should be in progress. The runner starts those that are not, so a new run
//! and a resumed run use the same code.

use std::path::PathBuf;

use super::decide::{Blockers, needs_inspection};
use super::fan::{self, FanProgress};
use super::{Phase, State, UnitPhase, budget};
use crate::journal::Subject;
use crate::model::plan::StepId;
use crate::model::{AttemptId, QuestionId, UnitId};

/// A task for the runner. Each action ends with the event that its comment names, and is safe to
/// repeat after a crash.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Check a step's inputs: `Inspected`.
    Inspect(StepId),
    /// Make an attempt's folder and checkpoint: `Prepared`.
    Prepare(AttemptId),
    /// Start or rejoin a worker, and wait for the end of its turn: `TurnEnded`.
    Work { attempt: AttemptId, turn: u32 },
    /// End a worker whose attempt is settled: `Released`.
    Release(AttemptId),
    /// Bring a unit's work into the run's worktree: `Merged` or `Conflicted`.
    Merge(UnitId),
    /// Join the reports of a step's units: `Gathered`.
    Gather(StepId),
    /// Remove a worker worktree: `Tidied`.
    Tidy(PathBuf),
    /// Ask the user a question: `Answered` or `Unanswered`.
    Ask(QuestionId),
    /// Send an answer to its worker: `Replied`.
    Reply(QuestionId),
    /// Wait for this time, in epoch milliseconds: `Woke`.
    Sleep(i64),
    /// Wait until the time budget is spent: `Woke`.
    WatchBudget,
}

impl Action {
    /// Returns whether the action only waits, and so is cancelled when [`actions`] omits it.
    pub(crate) fn only_waits(&self) -> bool {
        matches!(self, Self::Ask(_) | Self::Sleep(_) | Self::WatchBudget)
    }
}

pub fn actions(run: &State) -> Vec<Action> {
    if run.conclusion.is_some() { Vec::new() } else { wanted(run, &Blockers::of(run)) }
}

pub(super) fn wanted(run: &State, blockers: &Blockers) -> Vec<Action> {
    let mut actions = Vec::new();
    for attempt in run.open_attempts() {
        actions.push(match (&attempt.result, attempt.before) {
            (Some(_), _) => Action::Release(attempt.id),
            (None, None) => Action::Prepare(attempt.id),
            (None, Some(_)) => Action::Work { attempt: attempt.id, turn: attempt.turn.number },
        });
    }
    let continues = run.stopping.is_none() && !blockers.has_final_failure;
    for (step, state) in blockers.free_steps(run) {
        if needs_inspection(step, state) {
            actions.push(Action::Inspect(step.id.clone()));
        }
    }
    for (step, state) in run.active_steps().filter(|(_, state)| state.phase == Phase::Running) {
        for unit in &state.units {
            let id = || UnitId::new(&step.id, unit.part);
            match unit.phase {
                UnitPhase::Waiting(until) if continues && until > run.now => {
                    actions.push(Action::Sleep(until))
                }
                UnitPhase::Merging if run.latest_attempt(&id()).is_none_or(|last| !last.live) => {
                    actions.push(Action::Merge(id()));
                }
                _ => {}
            }
        }
        if matches!(fan::progress(run, step, state), FanProgress::Gather) {
            actions.push(Action::Gather(step.id.clone()));
        }
    }
    actions.extend(run.leftovers.iter().map(|worktree| Action::Tidy(worktree.path.clone())));
    for question in &run.questions {
        let needed = continues || question.is_mail() && run.stopping.is_none();
        // The inputs are inspected again first, because the missing file may exist by now.
        let is_stale = matches!(&question.subject, Subject::Repair(step) if actions.contains(&Action::Inspect(step.clone())));
        if question.blocks() && !question.unattended && needed && !is_stale {
            actions.push(Action::Ask(question.id));
        } else if question.is_mail() && question.answer.is_some() && !question.replied {
            actions.push(Action::Reply(question.id));
        }
    }
    if run.has_working_attempt() && run.stopping.is_none() && budget::time_left(run).is_some() {
        actions.push(Action::WatchBudget);
    }
    actions
}
