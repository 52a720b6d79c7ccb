//! Folds the events of a run and its steps into its state. Nothing here decides anything.

use std::sync::Arc;

use super::{Feedback, Phase, Question, State, StepState, Unit, UnitPhase};
use crate::journal::{
    Cause, Checkpoint, Conclusion, Event, Finish, Jump, Outcome, Record, Resume, Ruling, Start,
    Subject, WorkerWorktree,
};
use crate::model::graph::Graph;
use crate::model::plan::{FanKind, Plan, Selection, Step, StepId};
use crate::model::{AttemptId, Part, QuestionId, UnitId};

/// Why a record cannot follow the records before it.
#[derive(Debug, thiserror::Error)]
pub enum ApplyError {
    #[error("a run starts once, with its first record")]
    MisplacedStart,
    #[error("the plan has no step {0}")]
    UnknownStep(StepId),
    #[error("{0} never started")]
    UnknownUnit(UnitId),
    #[error("attempt {} never started", .0.0)]
    UnknownAttempt(AttemptId),
    #[error("question {} was never asked", .0.0)]
    UnknownQuestion(QuestionId),
    #[error("there is no rewind to undo")]
    NoRewind,
}

pub(super) type Folded<T = ()> = Result<T, ApplyError>;

impl State {
    // REMOVE: use `try_apply`, which takes this name when this function is deleted
    pub fn apply(&mut self, record: &Record) -> Result<(), String> {
        self.try_apply(record).map_err(|error| error.to_string())
    }

    /// Takes in the next record. An error says why it cannot follow the earlier ones.
    pub fn try_apply(&mut self, record: &Record) -> Result<(), ApplyError> {
        if matches!(record.event, Event::Started(_)) != self.checkpoints.is_empty() {
            return Err(ApplyError::MisplacedStart);
        }
        if self.open_attempts().any(|attempt| attempt.is_working()) {
            self.worked_ms += record.clock.saturating_sub(self.clock);
        }
        (self.now, self.clock) = (record.at, record.clock);
        match &record.event {
            Event::Started(start) => self.start(start),
            Event::Resumed(resume) => self.resume(resume)?,
            Event::Bound(binding) => self.binding = Some(binding.clone()),
            Event::Stopping(stop) => self.stopping = Some(stop.clone()),
            Event::Ended(conclusion) => self.conclusion = Some(conclusion.clone()),
            Event::Rewound { step, reopened, place, from, to } => {
                self.rewind(reopened, *place, from, to)?;
                let reason = format!("rewound to just before {step}");
                self.conclusion =
                    Some(Conclusion { finish: Finish::Paused, step: Some(step.clone()), reason });
            }
            Event::RewindUndone { from, to } => self.undo_rewind(from, to)?,
            Event::Inspected { step, inputs } => self.step_mut(step)?.inputs = Some(inputs.clone()),
            Event::Repairing { step, producers } => {
                self.may_repair = true;
                self.step_mut(step)?.question = None;
                self.forget_gaps();
                for producer in producers {
                    self.reopen(producer, Cause::Repair)?.repairs += 1;
                }
            }
            Event::StepStarted { step } => self.start_step(step)?,
            Event::StepEnded { step, ruling } => self.end_step(step, ruling)?,
            Event::FixRound { jumps, reopened, .. } => self.fix_round(jumps, reopened)?,
            Event::Gathered { step, after } => {
                let checkpoint = self.keep(after, true);
                self.step_mut(step)?.gathered = Some(checkpoint);
            }
            Event::Tidied { path } => {
                self.leftovers.retain(|worker_worktree| worker_worktree.path != *path)
            }
            Event::Asked { subject, text, options } => self.ask(subject, text, options)?,
            Event::Answered { question, answer } => {
                self.question_mut(*question)?.answer = Some(answer.clone());
            }
            Event::Unanswered { question } => self.question_mut(*question)?.unattended = true,
            Event::Replied { question } => self.question_mut(*question)?.replied = true,
            Event::Woke => {}
            event => self.apply_to_attempt(event)?,
        }
        let is_of_own_worktree = match &record.event {
            Event::Prepared { attempt, .. } | Event::TurnEnded { attempt, .. } => {
                self.attempt(*attempt).worker_worktree.is_none()
            }
            event => matches!(event, Event::Gathered { .. } | Event::Rewound { .. }),
        };
        if is_of_own_worktree {
            self.latest_checkpoint = self.checkpoints.len() - 1;
        }
        if changes_phases(&record.event) {
            self.active = self.find_active();
        }
        Ok(())
    }

    fn start(&mut self, start: &Start) {
        self.run.clone_from(&start.run);
        self.objective = start.objective.as_str().into();
        self.invocation = start.invocation.clone();
        self.setting = start.setting.clone();
        self.carried.clone_from(&start.carried);
        self.origin = start.origin.clone().or(start.base.tree.clone());
        self.started_at = self.now;
        self.adopt(start.plan.clone());
        self.keep(&start.base, false);
    }

    /// Takes a plan, keeping the progress of the steps that it shares with the present one.
    fn adopt(&mut self, plan: Plan) {
        let steps = plan.steps.iter().map(|step| {
            let Some((old, state)) = self.step(&step.id) else {
                let phase = if step.selection == Selection::Selected {
                    Phase::Pending
                } else {
                    Phase::Skipped
                };
                return StepState { phase, ..StepState::default() };
            };
            let is_recast = (old.selection, old.fan_kind(), &old.reads)
                != (step.selection, step.fan_kind(), &step.reads);
            let at_work = self.open_attempts().any(|attempt| attempt.unit.step == step.id);
            match step.selection {
                _ if !is_recast || at_work || state.phase == Phase::Passed => state.clone(),
                Selection::Selected => StepState::default(),
                _ => StepState { phase: Phase::Skipped, ..StepState::default() },
            }
        });
        let steps: Vec<_> = steps.collect();
        let sides = |steps: &[StepState]| -> Vec<WorkerWorktree> {
            steps
                .iter()
                .flat_map(|step| &step.units)
                .filter_map(|unit| unit.worker_worktree.clone())
                .collect()
        };
        let kept = sides(&steps);
        self.leftovers.extend(
            sides(&self.steps)
                .into_iter()
                .filter(|worker_worktree| !kept.contains(worker_worktree)),
        );
        self.steps = steps;
        self.positions = plan.steps.iter().map(|step| step.id.clone()).zip(0..).collect();
        let waits = |step: &Step| step.after.iter().filter_map(|id| self.position(id)).collect();
        (self.graph, _) = Graph::new(plan.steps.iter().map(waits).collect());
        self.configured_budget = plan.budget;
        self.plan = Arc::new(plan);
    }

    fn resume(&mut self, resume: &Resume) -> Folded {
        self.resumes += 1;
        self.setting = resume.setting.clone();
        self.invocation.runtime = resume.runtime.unwrap_or(self.invocation.runtime);
        (self.conclusion, self.stopping, self.undo) = (None, None, None);
        // A person may have logged in, or bought more, since.
        self.benched.clear();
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
            self.adopt(plan.clone());
            let is_held = |step: &StepState, id| {
                step.question == Some(id)
                    || step.units.iter().any(|unit| unit.phase == UnitPhase::Doubtful(Some(id)))
            };
            let steps = self.steps.clone();
            self.withdraw(|question| {
                !question.is_mail() && !steps.iter().any(|step| is_held(step, question.id))
            });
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

    /// Has the steps that miss an input look again, because it may be there by their turn.
    fn forget_gaps(&mut self) {
        for step in self.steps.iter_mut().filter(|step| step.phase == Phase::Pending) {
            step.inputs.take_if(|inputs| !inputs.gaps.is_empty());
        }
    }

    /// Gives a failed step another go, keeping the parts of it that are done.
    fn retry(&mut self, id: &StepId) -> Folded {
        let step = self.step_mut(id)?;
        step.repairs = 0;
        if step.units.is_empty() {
            (step.phase, step.inputs) = (Phase::Pending, None);
            return Ok(());
        }
        (step.phase, step.gathered) = (Phase::Running, None);
        for unit in &mut step.units {
            let UnitPhase::Failed(ruling) = &unit.phase else { continue };
            unit.phase = match ruling.outcome {
                // Its work stands; what is wanted is a new verdict on the present tree.
                Outcome::Unchanged => UnitPhase::Done,
                Outcome::Unmerged => UnitPhase::Merging,
                outcome if outcome.pauses() => UnitPhase::Due(Cause::Continue),
                _ => UnitPhase::Due(Cause::Retry),
            };
            unit.tried.clear();
        }
        Ok(())
    }

    /// Makes a step run again from its beginning.
    pub(super) fn reopen(&mut self, id: &StepId, cause: Cause) -> Folded<&mut StepState> {
        self.release_sides(id)?;
        self.withdraw(|question| question.step.as_ref() == Some(id));
        let checkpoints = self.checkpoints.len();
        let step = self.step_mut(id)?;
        if step.is_clear() {
            step.stood.push((step.passed_at..checkpoints, step.phase.clone()));
        }
        let cause = if cause == Cause::Rerun && step.units.is_empty() {
            step.cause.unwrap_or(Cause::First)
        } else {
            cause
        };
        (step.phase, step.cause) = (Phase::Pending, Some(cause));
        (step.inputs, step.question, step.winner) = (None, None, None);
        (step.gathered, step.began) = (None, None);
        step.units.clear();
        Ok(step)
    }

    fn release_sides(&mut self, id: &StepId) -> Folded {
        let units = self.step_mut(id)?.units.iter_mut();
        let sides: Vec<_> = units.filter_map(|unit| unit.worker_worktree.take()).collect();
        self.leftovers.extend(sides);
        Ok(())
    }

    fn start_step(&mut self, id: &StepId) -> Folded {
        let (step, state) = self.step(id).ok_or_else(|| ApplyError::UnknownStep(id.clone()))?;
        let cause = state.cause.unwrap_or(Cause::First);
        let parts: Vec<Part> = match step.fan_kind() {
            // One worker mends what the reports name: the fan-out is not paid for twice.
            _ if state.feedback.is_some() => vec![Part::Whole],
            None => vec![Part::Whole],
            Some(FanKind::ForEach(_)) => (1..=state.items().len() as u32).map(Part::Item).collect(),
            Some(FanKind::Candidates { count, check, judge }) => (1..=*count)
                .map(Part::Candidate)
                .chain((1..=*count).map(Part::Check).filter(|_| check.is_some()))
                .chain(judge.as_ref().map(|_| Part::Judge))
                .collect(),
        };
        // A question about its inputs is over, and a yes to it is no yes at its gate.
        self.withdraw(|question| matches!(&question.subject, Subject::Repair(step) if step == id));
        let state = self.step_mut(id)?;
        (state.phase, state.question) = (Phase::Running, None);
        state.units = parts.into_iter().map(|part| Unit::due(part, cause)).collect();
        Ok(())
    }

    fn end_step(&mut self, id: &StepId, ruling: &Ruling) -> Folded {
        self.withdraw(|question| question.step.as_ref() == Some(id) && !question.is_mail());
        let checkpoints = self.checkpoints.len();
        let step = self.step_mut(id)?;
        step.question = None;
        if ruling.outcome != Outcome::Passed {
            step.phase = Phase::Failed(ruling.clone());
            return Ok(());
        }
        (step.phase, step.passed_at) = (Phase::Passed, checkpoints);
        if step.feedback.take().is_some() {
            self.note = None;
        }
        self.release_sides(id)
    }

    fn fix_round(&mut self, jumps: &[Jump], reopened: &[StepId]) -> Folded {
        let words = |jump: &Jump| Some(self.sent_back(self.step(&jump.from)?.1)?.to_owned());
        let words: Vec<_> = jumps.iter().map(words).collect();
        for id in reopened {
            self.reopen(id, Cause::Rerun)?.feedback = None;
        }
        for (Jump { from, to }, words) in jumps.iter().zip(words) {
            self.step_mut(from)?.jumps += u32::from(words.is_none());
            let target = self.step_mut(to)?;
            target.cause = Some(Cause::Fix);
            target.rounds += u32::from(target.feedback.is_none());
            let fresh = Feedback { round: target.rounds, reports: Vec::new(), words: Vec::new() };
            let feedback = target.feedback.get_or_insert(fresh);
            match words {
                Some(words) => feedback.words.push(words),
                None => feedback.reports.push(from.clone()),
            }
        }
        Ok(())
    }

    fn ask(&mut self, subject: &Subject, text: &str, options: &[String]) -> Folded {
        let id = QuestionId(self.questions.len() as u32 + 1);
        let step = match subject {
            Subject::Gate(step) | Subject::Repair(step) => {
                self.step_mut(step)?.question = Some(id);
                Some(step.clone())
            }
            Subject::Repeat(unit) => {
                self.unit_mut(unit)?.phase = UnitPhase::Doubtful(Some(id));
                Some(unit.step.clone())
            }
            Subject::Mail { id, attempt, .. } => {
                self.mail.insert(id.clone());
                attempt.map(|id| self.attempt_mut(id).map(|a| a.unit.step.clone())).transpose()?
            }
        };
        self.questions.push(Question {
            id,
            subject: subject.clone(),
            step,
            text: text.to_owned(),
            options: options.to_vec(),
            asked_at: self.now,
            answer: None,
            unattended: false,
            withdrawn: false,
            replied: false,
        });
        Ok(())
    }

    pub(super) fn withdraw(&mut self, is_over: impl Fn(&Question) -> bool) {
        for question in &mut self.questions {
            question.withdrawn |= question.is_open() && is_over(question);
        }
    }

    /// Adds a checkpoint and gives its place. `ours` says that no person made its changes.
    pub(super) fn keep(&mut self, checkpoint: &Checkpoint, ours: bool) -> usize {
        for change in checkpoint.artifacts.iter().filter(|_| ours) {
            match &change.digest {
                Some(digest) => self.written.insert(change.path.clone(), digest.clone()),
                None => self.written.remove(&change.path),
            };
        }
        self.checkpoints.push(checkpoint.clone());
        self.checkpoints.len() - 1
    }

    pub(super) fn step_mut(&mut self, id: &StepId) -> Folded<&mut StepState> {
        let position = self.position(id).ok_or_else(|| ApplyError::UnknownStep(id.clone()))?;
        Ok(&mut self.steps[position])
    }

    fn question_mut(&mut self, id: QuestionId) -> Folded<&mut Question> {
        let question = self.questions.get_mut((id.0 as usize).wrapping_sub(1));
        question.ok_or(ApplyError::UnknownQuestion(id))
    }
}

/// Returns whether the event can change the [`Phase`] of a step.
fn changes_phases(event: &Event) -> bool {
    use Event::*;
    matches!(event, Started(_) | Resumed(_) | Rewound { .. } | RewindUndone { .. })
        || matches!(
            event,
            StepStarted { .. } | StepEnded { .. } | Repairing { .. } | FixRound { .. }
        )
}
