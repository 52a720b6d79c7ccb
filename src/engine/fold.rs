//! Applies the events of a run and of its steps to the state. Nothing here makes a decision.

use super::{Feedback, Phase, Question, State, StepState, Unit, UnitPhase};
use crate::journal::{
    Cause, Checkpoint, Conclusion, Event, ExplainedOutcome, FixRequest, Outcome, Record,
    RunOutcome, Start, Subject, WorkerWorktree,
};
use crate::model::plan::{FanKind, StepId};
use crate::model::{QuestionId, UnitKind};
use crate::util::error::UserError;

/// The error says why a record cannot follow the records before it.
pub(super) type Folded<T = ()> = Result<T, UserError>;

impl State {
    /// Adds the next record to the state. Fails if the record cannot follow the earlier records.
    pub fn apply(&mut self, record: &Record) -> Result<(), UserError> {
        if matches!(record.event, Event::Started(_)) != self.checkpoints.is_empty() {
            return Err(UserError::new("a run starts once, with its first record"));
        }
        if self.has_working_attempt() {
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
                let (finish, step) = (RunOutcome::Paused, Some(step.clone()));
                self.conclusion = Some(Conclusion { finish, step, reason });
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
            Event::StepEnded { step, result } => self.end_step(step, result)?,
            Event::FixRound { jumps, reopened, .. } => self.fix_round(jumps, reopened)?,
            Event::Gathered { step, after } => {
                self.step_mut(step)?.gathered = Some(self.add_worker_checkpoint(after));
            }
            Event::Tidied { path } => self.leftovers.retain(|worktree| worktree.path != *path),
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
        self.machine = start.machine.clone();
        self.carried.clone_from(&start.carried);
        self.origin = start.origin.clone().or(start.base.tree.clone());
        self.started_at = self.now;
        self.adopt_plan(start.plan.clone());
        self.add_checkpoint(&start.base);
    }

    /// Makes the steps with missing inputs inspect them again, because the files may exist by then.
    pub(super) fn forget_gaps(&mut self) {
        for step in self.steps.iter_mut().filter(|step| step.phase == Phase::Pending) {
            step.inputs.take_if(|inputs| !inputs.unusable.is_empty());
        }
    }

    /// Makes a step run again from its beginning.
    pub(super) fn reopen(&mut self, id: &StepId, cause: Cause) -> Folded<&mut StepState> {
        self.release_worktrees(id)?;
        self.withdraw_questions(|question| question.step.as_ref() == Some(id));
        let checkpoints = self.checkpoints.len();
        let step = self.step_mut(id)?;
        if step.is_passed_or_skipped() {
            step.clear_periods.push((step.passed_at..checkpoints, step.phase.clone()));
        }
        let keeps_cause = cause == Cause::Rerun && step.units.is_empty();
        let cause = if keeps_cause { step.cause.unwrap_or(Cause::First) } else { cause };
        (step.phase, step.cause) = (Phase::Pending, Some(cause));
        (step.inputs, step.question, step.winner) = (None, None, None);
        (step.gathered, step.first_checkpoint) = (None, None);
        step.units.clear();
        Ok(step)
    }

    fn release_worktrees(&mut self, id: &StepId) -> Folded {
        let units = self.step_mut(id)?.units.iter_mut();
        let worktrees: Vec<_> = units.filter_map(|unit| unit.worker_worktree.take()).collect();
        self.leftovers.extend(worktrees);
        Ok(())
    }

    fn start_step(&mut self, id: &StepId) -> Folded {
        let (step, state) = self.step(id).ok_or_else(|| unknown_step(id))?;
        let cause = state.cause.unwrap_or(Cause::First);
        let item_count = state.items().len() as u32;
        let parts: Vec<UnitKind> = match step.fan_kind() {
            // One worker does a fix round, so that the user does not pay for all units twice.
            _ if state.feedback.is_some() => vec![UnitKind::Whole],
            None => vec![UnitKind::Whole],
            Some(FanKind::ForEach(_)) => (1..=item_count).map(UnitKind::Item).collect(),
            Some(FanKind::Candidates { count, check, judge }) => {
                let checks = if check.is_some() { *count } else { 0 };
                let candidates = (1..=*count).map(UnitKind::Candidate);
                let judge = judge.is_some().then_some(UnitKind::Judge);
                candidates.chain((1..=checks).map(UnitKind::Check)).chain(judge).collect()
            }
        };
        // A yes to repairing the inputs must not count as a yes at the gate.
        self.withdraw_questions(|it| matches!(&it.subject, Subject::Repair(step) if step == id));
        let state = self.step_mut(id)?;
        (state.phase, state.question) = (Phase::Running, None);
        state.units = parts.into_iter().map(|part| Unit::due(part, cause)).collect();
        Ok(())
    }

    fn end_step(&mut self, id: &StepId, result: &ExplainedOutcome) -> Folded {
        self.withdraw_questions(|it| it.step.as_ref() == Some(id) && !it.is_mail());
        let checkpoints = self.checkpoints.len();
        let step = self.step_mut(id)?;
        step.question = None;
        if result.outcome != Outcome::Passed {
            step.phase = Phase::Failed(result.clone());
            return Ok(());
        }
        (step.phase, step.passed_at) = (Phase::Passed, checkpoints);
        if step.feedback.take().is_some() {
            self.note = None;
        }
        self.release_worktrees(id)
    }

    fn fix_round(&mut self, jumps: &[FixRequest], reopened: &[StepId]) -> Folded {
        let request = |id| self.revision_request(self.step(id)?.1).map(String::from);
        let words: Vec<_> = jumps.iter().map(|jump| request(&jump.from)).collect();
        for id in reopened {
            self.reopen(id, Cause::Rerun)?.feedback = None;
        }
        for (FixRequest { from, to }, words) in jumps.iter().zip(words) {
            // A request from the user does not count against the limit on fix rounds.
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

    pub(super) fn withdraw_questions(&mut self, is_over: impl Fn(&Question) -> bool) {
        for question in &mut self.questions {
            question.withdrawn |= question.is_open() && is_over(question);
        }
    }

    /// Adds a checkpoint whose changes a person may have made, and returns its index.
    pub(super) fn add_checkpoint(&mut self, checkpoint: &Checkpoint) -> usize {
        self.checkpoints.push(checkpoint.clone());
        self.checkpoints.len() - 1
    }

    /// Adds a checkpoint whose changes were made by workers, and returns its index.
    pub(super) fn add_worker_checkpoint(&mut self, checkpoint: &Checkpoint) -> usize {
        for change in &checkpoint.artifacts {
            match &change.digest {
                Some(digest) => self.written.insert(change.path.clone(), digest.clone()),
                None => self.written.remove(&change.path),
            };
        }
        self.add_checkpoint(checkpoint)
    }

    pub(super) fn step_mut(&mut self, id: &StepId) -> Folded<&mut StepState> {
        let position = self.position(id).ok_or_else(|| unknown_step(id))?;
        Ok(&mut self.steps[position])
    }

    fn question_mut(&mut self, id: QuestionId) -> Folded<&mut Question> {
        let question = self.questions.get_mut((id.0 as usize).wrapping_sub(1));
        question.ok_or_else(|| UserError::new(format!("question {} was never asked", id.0)))
    }
}

pub(super) fn unknown_step(id: &StepId) -> UserError {
    UserError::new(format!("the plan has no step {id}"))
}

pub(super) fn worktrees(steps: &[StepState]) -> impl Iterator<Item = &WorkerWorktree> {
    steps.iter().flat_map(|step| &step.units).filter_map(|unit| unit.worker_worktree.as_ref())
}

/// Returns whether the event can change the [`Phase`] of a step.
fn changes_phases(event: &Event) -> bool {
    use Event::*;
    matches!(event, Started(_) | Resumed(_) | Rewound { .. } | RewindUndone { .. })
        || matches!(event, StepStarted { .. } | StepEnded { .. })
        || matches!(event, Repairing { .. } | FixRound { .. })
}
