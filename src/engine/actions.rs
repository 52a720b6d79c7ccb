//! What should be under way in a run. The runner starts what is not, so a fresh run and a resumed
//! one take the same path.

use std::path::PathBuf;

use super::decide::{Outlook, needs_inspection};
use super::fan::{self, Progress};
use super::{Phase, State, UnitPhase, budget};
use crate::journal::Subject;
use crate::model::plan::StepId;
use crate::model::{AttemptId, QuestionId, UnitId};

/// Something for the runner to do. It ends with the event that is named, and is safe to repeat.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Look at a step's inputs: `Inspected`.
    Inspect(StepId),
    /// Make an attempt's folder and checkpoint: `Prepared`.
    Prepare(AttemptId),
    /// Start or rejoin a worker and see its turn out: `TurnEnded`.
    Work { attempt: AttemptId, turn: u32 },
    /// End a worker that outlived its attempt: `Released`.
    Release(AttemptId),
    /// Bring a unit's work into the run's worktree: `Merged` or `Conflicted`.
    Merge(UnitId),
    /// Join the reports of a step's parts: `Gathered`.
    Gather(StepId),
    /// Remove a worktree of ours: `Tidied`.
    Tidy(PathBuf),
    /// Put a question to the person: `Answered` or `Unanswered`.
    Ask(QuestionId),
    /// Send an answer to its worker: `Replied`.
    Reply(QuestionId),
    /// Wait for this time, in epoch milliseconds: `Woke`.
    Sleep(i64),
    /// Wait until the time budget is spent: `Woke`.
    WatchBudget,
}

impl Action {
    /// It only waits, so it can be dropped once it is no longer wanted.
    pub fn only_waits(&self) -> bool {
        matches!(self, Self::Ask(_) | Self::Sleep(_) | Self::WatchBudget)
    }
}

/// All that should be under way now.
pub fn actions(run: &State) -> Vec<Action> {
    if run.conclusion.is_some() { Vec::new() } else { wanted(run, &Outlook::of(run)) }
}

pub(super) fn wanted(run: &State, outlook: &Outlook) -> Vec<Action> {
    let mut actions = Vec::new();
    for attempt in run.open_attempts() {
        actions.push(match (&attempt.ruling, attempt.before) {
            (Some(_), _) => Action::Release(attempt.id),
            (None, None) => Action::Prepare(attempt.id),
            (None, Some(_)) => Action::Work { attempt: attempt.id, turn: attempt.turn.number },
        });
    }
    let goes_on = run.stopping.is_none() && !outlook.doomed;
    for (step, state) in outlook.free_steps(run) {
        if needs_inspection(step, state) {
            actions.push(Action::Inspect(step.id.clone()));
        }
    }
    for (step, state) in run.active_steps().filter(|(_, state)| state.phase == Phase::Running) {
        for unit in &state.units {
            let id = || UnitId { step: step.id.clone(), part: unit.part };
            match unit.phase {
                UnitPhase::Waiting(until) if goes_on && until > run.now => {
                    actions.push(Action::Sleep(until))
                }
                UnitPhase::Merging if run.latest_attempt(&id()).is_none_or(|last| !last.live) => {
                    actions.push(Action::Merge(id()));
                }
                _ => {}
            }
        }
        if matches!(fan::progress(run, step, state), Progress::Gather) {
            actions.push(Action::Gather(step.id.clone()));
        }
    }
    actions.extend(
        run.leftovers.iter().map(|worker_worktree| Action::Tidy(worker_worktree.path.clone())),
    );
    for question in &run.questions {
        let needed = goes_on || question.is_mail() && run.stopping.is_none();
        let is_stale = matches!(&question.subject, Subject::Repair(step) if actions.contains(&Action::Inspect(step.clone())));
        if question.blocks() && !question.unattended && needed && !is_stale {
            actions.push(Action::Ask(question.id));
        } else if question.is_mail() && question.answer.is_some() && !question.replied {
            actions.push(Action::Reply(question.id));
        }
    }
    let working = run.open_attempts().any(|attempt| attempt.is_working());
    if working && run.stopping.is_none() && budget::time_left(run).is_some() {
        actions.push(Action::WatchBudget);
    }
    actions
}
