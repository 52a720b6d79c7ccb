//! Folds a rewind, and its undoing, into a run's state.

use std::collections::HashSet;

use super::fold::{ApplyError, Folded};
use super::{State, StepState, UnitPhase};
use crate::journal::{Cause, Checkpoint, Outcome, Ruling};
use crate::model::AttemptId;
use crate::model::plan::StepId;

impl State {
    pub(super) fn rewind(
        &mut self,
        reopened: &[StepId],
        place: Option<usize>,
        from: &Checkpoint,
        to: &Checkpoint,
    ) -> Folded {
        self.before_rewind = (self.steps.clone(), self.conclusion.clone(), self.latest_checkpoint);
        // The workers are proven dead, or the rewind would not have got the lock.
        for id in std::mem::take(&mut self.open) {
            self.abandon(id);
        }
        self.undo = Some(self.keep(from, false));
        for id in reopened {
            self.start_over(id)?;
        }
        if let Some(place) = place {
            self.return_to(place, reopened)?;
        }
        self.restore(to);
        Ok(())
    }

    pub(super) fn undo_rewind(&mut self, from: &Checkpoint, to: &Checkpoint) -> Folded {
        self.undo.take().ok_or(ApplyError::NoRewind)?;
        // The files may be anybody's, such as another branch's, so they are not the run's result.
        (self.steps, self.conclusion, self.latest_checkpoint) =
            std::mem::take(&mut self.before_rewind);
        // The steps have their workers' worktrees back.
        let units = || self.steps.iter().flat_map(|step| &step.units);
        self.leftovers.retain(|worker_worktree| {
            !units().any(|unit| unit.worker_worktree.as_ref() == Some(worker_worktree))
        });
        self.keep(from, false);
        self.restore(to);
        Ok(())
    }

    fn start_over(&mut self, id: &StepId) -> Folded<&mut StepState> {
        let rewound_at = self.attempts.len();
        let step = self.reopen(id, Cause::First)?;
        let stood = std::mem::take(&mut step.stood);
        *step = StepState { cause: step.cause, stood, rewound_at, ..StepState::default() };
        Ok(step)
    }

    /// Takes back the fix rounds that came after this checkpoint, and keeps the one that it is in.
    fn return_to(&mut self, place: usize, reopened: &[StepId]) -> Folded {
        let stood = (self.each_step().filter(|(step, _)| !reopened.contains(&step.id)))
            .filter_map(|(step, state)| Some((step.id.clone(), state.stood_at(place)?.clone())));
        let passed_at = self.checkpoints.len();
        for (id, phase) in stood.collect::<Vec<_>>() {
            let step = self.start_over(&id)?;
            (step.phase, step.passed_at) = (phase, passed_at);
        }
        let next = self.attempts.iter().find(|attempt| attempt.before == Some(place));
        if let Some((id, feedback)) =
            next.and_then(|attempt| Some((attempt.unit.step.clone(), attempt.feedback.clone()?)))
        {
            let step = self.step_mut(&id)?;
            (step.cause, step.rounds) = (Some(Cause::Fix), feedback.round);
            step.feedback = Some(feedback);
        }
        Ok(())
    }

    /// Ends an attempt whose worker is known to be dead.
    fn abandon(&mut self, id: AttemptId) {
        let attempt = &mut self.attempts[id.0 as usize - 1];
        attempt.live = false;
        if attempt.ruling.is_some() {
            return;
        }
        attempt.ruling = Some(Ruling::new(Outcome::Stopped, "rewound"));
        attempt.ended_at = Some(self.now);
        let all = self.steps.iter_mut().chain(&mut self.before_rewind.0);
        for unit in all.flat_map(|step| &mut step.units) {
            if unit.phase == UnitPhase::Working(id) {
                unit.phase = UnitPhase::Due(Cause::Retry);
            }
        }
    }

    /// Adds the checkpoint of a rewind. What it brings back is ours only if a worker once wrote it.
    fn restore(&mut self, to: &Checkpoint) {
        let turns = self.attempts.iter().filter_map(|attempt| attempt.after);
        let by_workers: HashSet<_> = (turns.flat_map(|after| &self.checkpoints[after].artifacts))
            .map(|change| (&change.path, &change.digest))
            .collect();
        let ours = to
            .artifacts
            .iter()
            .filter(|change| by_workers.contains(&(&change.path, &change.digest)));
        let ours: Vec<_> =
            ours.filter_map(|change| Some((change.path.clone(), change.digest.clone()?))).collect();
        self.written.extend(ours);
        self.keep(to, false);
    }
}
