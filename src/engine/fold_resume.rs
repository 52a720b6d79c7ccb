//! Applies a resume to the state, including a changed plan.

use std::sync::Arc;

use super::fold::{Folded, worktrees};
use super::{Phase, State, StepState, UnitPhase};
use crate::journal::{Cause, Outcome, Resume};
use crate::model::graph::Graph;
use crate::model::plan::{Plan, Selection, Step, StepId};

impl State {
    pub(super) fn resume(&mut self, resume: &Resume) -> Folded {
        self.resumes += 1;
        self.machine = resume.machine.clone();
        self.invocation.runtime = resume.runtime.unwrap_or(self.invocation.runtime);
        (self.conclusion, self.stopping, self.undo) = (None, None, None);
        // The user may have logged in, or bought more usage, since the run stopped.
        self.unavailable_agents.clear();
        self.forget_gaps();
        self.questions.iter_mut().for_each(|question| question.unattended = false);
        for id in &self.open {
            self.attempts[id.0 as usize - 1].capped = false;
        }
        for id in &resume.retried {
            self.retry(id)?;
        }
        for id in &resume.reopened {
            self.reopen(id, Cause::Rerun)?;
        }
        if let Some(plan) = &resume.plan {
            self.adopt_plan(plan.clone());
            let mut held: Vec<_> = self.steps.iter().filter_map(|step| step.question).collect();
            for unit in self.steps.iter().flat_map(|step| &step.units) {
                if let UnitPhase::Doubtful(question) = unit.phase {
                    held.extend(question);
                }
            }
            self.withdraw_questions(|question| !question.is_mail() && !held.contains(&question.id));
        }
        if let Some(budget) = resume.budget {
            Arc::make_mut(&mut self.plan).budget = budget;
        }
        for step in &mut self.steps {
            step.extra_retries = step.extra_retries.saturating_add(resume.retries);
        }
        self.note = resume.note.clone().or(self.note.take());
        Ok(())
    }

    /// Lets a failed step try again, and keeps its finished units.
    fn retry(&mut self, id: &StepId) -> Folded {
        let step = self.step_mut(id)?;
        step.repairs = 0;
        if step.units.is_empty() {
            (step.phase, step.inputs) = (Phase::Pending, None);
            return Ok(());
        }
        (step.phase, step.gathered) = (Phase::Running, None);
        for unit in &mut step.units {
            let UnitPhase::Failed(result) = &unit.phase else { continue };
            unit.phase = match result.outcome {
                // The work stays. The judge must give a new verdict on the current tree.
                Outcome::Unchanged => UnitPhase::Done,
                Outcome::Unmerged => UnitPhase::Merging,
                outcome if outcome.pauses() => UnitPhase::Due(Cause::Continue),
                _ => UnitPhase::Due(Cause::Retry),
            };
            unit.settled_attempts.clear();
        }
        Ok(())
    }

    /// Switches to `plan`, and keeps the progress of the steps that the current plan also has.
    pub(super) fn adopt_plan(&mut self, plan: Plan) {
        let steps: Vec<_> = plan.steps.iter().map(|step| self.state_in_new_plan(step)).collect();
        let kept: Vec<_> = worktrees(&steps).collect();
        self.leftovers.extend(worktrees(&self.steps).filter(|old| !kept.contains(old)).cloned());
        self.steps = steps;
        self.positions = plan.steps.iter().map(|step| step.id.clone()).zip(0..).collect();
        let waits = |step: &Step| step.after.iter().filter_map(|id| self.position(id)).collect();
        (self.graph, _) = Graph::new(plan.steps.iter().map(waits).collect());
        self.configured_budget = plan.budget;
        self.plan = Arc::new(plan);
    }

    fn state_in_new_plan(&self, step: &Step) -> StepState {
        if let Some((old, state)) = self.step(&step.id) {
            let is_same = (old.selection, old.fan_kind(), &old.reads)
                == (step.selection, step.fan_kind(), &step.reads);
            let is_working = self.open_attempts().any(|attempt| attempt.unit.step == step.id);
            if is_same || is_working || state.phase == Phase::Passed {
                return state.clone();
            }
        }
        let is_selected = step.selection == Selection::Selected;
        let phase = if is_selected { Phase::Pending } else { Phase::Skipped };
        StepState { phase, ..StepState::default() }
    }
}
