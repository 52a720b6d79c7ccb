//! Applies a rewind, and the undoing of a rewind, to the state.

use std::collections::HashSet;

use super::fold::{Folded, worktrees};
use super::{State, StepState, UnitPhase};
use crate::journal::{Cause, Checkpoint, ExplainedOutcome, Outcome};
use crate::model::AttemptId;
use crate::model::plan::StepId;
use crate::util::error::UserError;

impl State {
    pub(super) fn rewind(
        &mut self,
        reopened: &[StepId],
        checkpoint: Option<usize>,
        from: &Checkpoint,
        to: &Checkpoint,
    ) -> Folded {
        self.before_rewind = (self.steps.clone(), self.conclusion.clone(), self.latest_checkpoint);
        // The workers are dead, because otherwise the rewind could not have taken the lock.
        for id in std::mem::take(&mut self.open) {
            self.abandon(id);
        }
        self.undo = Some(self.add_checkpoint(from));
        for id in reopened {
            self.start_over(id)?;
        }
        if let Some(checkpoint) = checkpoint {
            self.return_to(checkpoint, reopened)?;
        }
        self.restore(to);
        Ok(())
    }

    pub(super) fn undo_rewind(&mut self, from: &Checkpoint, to: &Checkpoint) -> Folded {
        self.undo.take().ok_or_else(|| UserError::new("there is no rewind to undo"))?;
        // `latest_checkpoint` is restored too. The files in `from` may come from anywhere, such as
        // another branch, so they are not the run's result.
        (self.steps, self.conclusion, self.latest_checkpoint) =
            std::mem::take(&mut self.before_rewind);
        // The restored steps need their worker worktrees again.
        self.leftovers.retain(|leftover| !worktrees(&self.steps).any(|used| used == leftover));
        self.add_checkpoint(from);
        self.restore(to);
        Ok(())
    }

    fn start_over(&mut self, id: &StepId) -> Folded<&mut StepState> {
        let rewound_at = self.attempts.len();
        let step = self.reopen(id, Cause::First)?;
        let clear_periods = std::mem::take(&mut step.clear_periods);
        *step = StepState { cause: step.cause, clear_periods, rewound_at, ..StepState::default() };
        Ok(step)
    }

    /// Undoes the fix rounds that began after this checkpoint, but not the round that it is in.
    fn return_to(&mut self, checkpoint: usize, reopened: &[StepId]) -> Folded {
        let kept = self.each_step().filter(|(step, _)| !reopened.contains(&step.id));
        let phases =
            kept.filter_map(|(step, it)| Some((step.id.clone(), it.phase_at(checkpoint)?)));
        let passed_at = self.checkpoints.len();
        for (id, phase) in phases.collect::<Vec<_>>() {
            let step = self.start_over(&id)?;
            (step.phase, step.passed_at) = (phase, passed_at);
        }
        if let Some(next) = self.attempts.iter().find(|attempt| attempt.before == Some(checkpoint))
            && let Some(feedback) = next.feedback.clone()
        {
            let step = self.step_mut(&next.unit.step.clone())?;
            (step.cause, step.rounds) = (Some(Cause::Fix), feedback.round);
            step.feedback = Some(feedback);
        }
        Ok(())
    }

    /// Ends an attempt whose worker is known to be dead.
    fn abandon(&mut self, id: AttemptId) {
        let attempt = &mut self.attempts[id.0 as usize - 1];
        attempt.live = false;
        if attempt.result.is_some() {
            return;
        }
        attempt.result = Some(ExplainedOutcome::new(Outcome::Stopped, "rewound"));
        attempt.ended_at = Some(self.now);
        let all = self.steps.iter_mut().chain(&mut self.before_rewind.0);
        for unit in all.flat_map(|step| &mut step.units) {
            if unit.phase == UnitPhase::Working(id) {
                unit.phase = UnitPhase::Due(Cause::Retry);
            }
        }
    }

    /// Adds the checkpoint that a rewind went to. A restored artifact counts as `written` only if a
    /// worker once wrote that content.
    fn restore(&mut self, to: &Checkpoint) {
        let turns = self.attempts.iter().filter_map(|attempt| attempt.after);
        let changes = turns.flat_map(|after| &self.checkpoints[after].artifacts);
        let by_workers: HashSet<_> = changes.map(|change| (&change.path, &change.digest)).collect();
        for change in &to.artifacts {
            if let Some(digest) = &change.digest
                && by_workers.contains(&(&change.path, &change.digest))
            {
                self.written.insert(change.path.clone(), digest.clone());
            }
        }
        self.add_checkpoint(to);
    }
}
