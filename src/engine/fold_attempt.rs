//! Applies the events of attempts and units to the state.

use super::fold::{Folded, unknown_step};
use super::{Attempt, State, Turn, Unit, UnitPhase, budget};
use crate::journal::{Cause, Event, ExplainedOutcome, FollowUp, Notice, Outcome};
use crate::model::{AttemptId, Ending, UnitId, UnitKind, Usage};
use crate::util::error::UserError;

impl State {
    pub(super) fn apply_to_attempt(&mut self, event: &Event) -> Folded {
        match event {
            Event::AttemptStarted { unit, cause, agent, session } => {
                self.start_attempt(unit, *cause, *agent, session.clone())?;
            }
            Event::Prepared { attempt, interactive, before, worker_worktree, earlier } => {
                let before = Some(self.add_checkpoint(before));
                let attempt = self.attempt_mut(*attempt)?;
                (attempt.before, attempt.interactive) = (before, *interactive);
                attempt.worker_worktree.clone_from(worker_worktree);
                attempt.earlier.clone_from(earlier);
                let unit = attempt.unit.clone();
                if self.role(&unit).is_some_and(|role| role.on_branch()) {
                    self.unit_mut(&unit)?.worker_worktree.clone_from(worker_worktree);
                }
                let step = self.step_mut(&unit.step)?;
                step.first_checkpoint = step.first_checkpoint.or(before);
            }
            Event::Placed { attempt, tab } => self.attempt_mut(*attempt)?.tab = Some(tab.clone()),
            Event::Reported { attempt, message, succeeded } => {
                self.mail.insert(message.clone());
                let turn = &mut self.attempt_mut(*attempt)?.turn;
                // A later report of success does not replace a report of failure.
                turn.reported = Some(*succeeded && turn.reported != Some(false));
                turn.reported_now = true;
            }
            Event::Spent { attempt, launch, usage } => self.spend(*attempt, *launch, *usage)?,
            Event::TurnEnded { attempt, ending, evidence, session } => {
                let after = self.add_worker_checkpoint(&evidence.after);
                let attempt = self.attempt_mut(*attempt)?;
                attempt.after = Some(after);
                attempt.live = matches!(ending, Ending::Reported { .. } | Ending::Idle);
                attempt.session = session.clone().or(attempt.session.take());
                (attempt.capped, attempt.dialog) = (false, None);
                attempt.turn.end = Some((ending.clone(), evidence.clone()));
            }
            Event::Nudged { attempt, nudge_reason: reason } => {
                let attempt = self.attempt_mut(*attempt)?;
                let (number, reported) = (attempt.turn.number + 1, attempt.turn.reported);
                attempt.turn = Turn { number, nudge: Some(*reason), reported, ..Turn::default() };
                if !attempt.live {
                    (attempt.launch, attempt.live, attempt.tab) = (number, true, None);
                }
            }
            Event::Typed { attempt } => self.attempt_mut(*attempt)?.turn.typed = true,
            Event::Capped { attempt } => self.attempt_mut(*attempt)?.capped = true,
            Event::Settled { attempt, result, follow_up, unavailable } => {
                let agent = self.attempt_mut(*attempt)?.agent.clone();
                if let (Some(agent), Some(unavailable)) = (agent, unavailable.clone()) {
                    self.unavailable_agents.retain(|(other, _)| *other != agent);
                    self.unavailable_agents.push((agent, unavailable));
                }
                self.settle(*attempt, result, *follow_up)?;
            }
            Event::Released { attempt, session } => {
                let released = self.attempt_mut(*attempt)?;
                released.live = false;
                released.session = session.clone().or(released.session.take());
                self.close(*attempt);
            }
            Event::GaveUp { unit, result } => {
                self.unit_mut(unit)?.phase = UnitPhase::Failed(result.clone());
            }
            Event::Waiting { unit, until } => {
                self.unit_mut(unit)?.phase = UnitPhase::Waiting(*until)
            }
            Event::Picked { step, candidate } => {
                self.step_mut(step)?.winner = Some(*candidate);
                let unit = self.unit_mut(&UnitId::new(step, UnitKind::Candidate(*candidate)))?;
                if unit.worker_worktree.is_some() {
                    unit.phase = UnitPhase::Merging;
                }
            }
            Event::Merged { unit, after } => {
                if let Some(after) = after {
                    self.latest_checkpoint = self.add_worker_checkpoint(after);
                    self.step_mut(&unit.step)?.delivered = Some(self.latest_checkpoint);
                }
                let unit = self.unit_mut(unit)?;
                unit.phase = UnitPhase::Done;
                let merged = unit.worker_worktree.take();
                self.leftovers.extend(merged);
            }
            Event::Conflicted { unit, files, worker_worktree } => {
                let unit = self.unit_mut(unit)?;
                unit.phase = UnitPhase::Due(Cause::Conflict);
                unit.conflicts.clone_from(files);
                unit.worker_worktree = Some(worker_worktree.clone());
            }
            Event::Noticed { attempt: Some(attempt), notice } => {
                let attempt = self.attempt_mut(*attempt)?;
                match notice {
                    Notice::Silent => attempt.silent = true,
                    Notice::Dialog(dialog) => attempt.dialog = Some(dialog.clone()),
                    Notice::DialogGone => attempt.dialog = None,
                    Notice::Warning(_) => {}
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn start_attempt(
        &mut self,
        unit: &UnitId,
        cause: Cause,
        slot: Option<usize>,
        session: Option<String>,
    ) -> Folded {
        let id = AttemptId(self.attempts.len() as u32 + 1);
        let role = self.role(unit).ok_or_else(|| unknown_step(&unit.step))?;
        let attempt = Attempt {
            id,
            unit: unit.clone(),
            number: self.latest_attempt(unit).map_or(1, |last| last.number + 1),
            cause,
            agent: slot.and_then(|slot| role.work().agents().get(slot)).cloned(),
            slot: slot.unwrap_or(0),
            continues: session.is_some(),
            session,
            started_at: self.now,
            started_worked_ms: self.worked_ms,
            turn: Turn { number: 1, ..Turn::default() },
            launch: 1,
            live: true,
            feedback: self.step(&unit.step).and_then(|(_, step)| step.feedback.clone()),
            ..Attempt::default()
        };
        self.unit_mut(unit)?.phase = UnitPhase::Working(id);
        self.attempts.push(attempt);
        self.latest.insert(unit.clone(), id);
        self.open.insert(id);
        Ok(())
    }

    /// Replaces the usage of one launch. Each report is a running total, not an addition.
    fn spend(&mut self, id: AttemptId, launch: u32, mut usage: Usage) -> Folded {
        let agent = self.attempt_mut(id)?.agent.clone();
        usage.usd = agent.and_then(|agent| budget::price(&self.plan, &agent, &usage)).or(usage.usd);
        let old = self.attempt_mut(id)?.spent.insert(launch, usage).unwrap_or_default();
        self.spent.subtract(old);
        self.spent += usage;
        Ok(())
    }

    fn settle(&mut self, id: AttemptId, result: &ExplainedOutcome, follow_up: FollowUp) -> Folded {
        let now = self.now;
        let attempt = self.attempt_mut(id)?;
        (attempt.result, attempt.ended_at) = (Some(result.clone()), Some(now));
        let unit = attempt.unit.clone();
        let digest = attempt.evidence().and_then(|e| e.artifact.as_ref()).map(|a| a.digest.clone());
        let delivered = if attempt.worker_worktree.is_none() { attempt.after } else { None };
        if result.outcome == Outcome::Passed {
            let step = self.step_mut(&unit.step)?;
            (step.passed_digest, step.delivered) = (digest, delivered.or(step.delivered));
        }
        let unit = self.unit_mut(&unit)?;
        unit.settled_attempts.push(id);
        unit.phase = match follow_up {
            FollowUp::Done => UnitPhase::Done,
            FollowUp::Merge => UnitPhase::Merging,
            FollowUp::Again(cause) => UnitPhase::Due(cause),
            FollowUp::Ask => UnitPhase::Doubtful(None),
            FollowUp::Fail => UnitPhase::Failed(result.clone()),
        };
        self.withdraw_questions(|question| question.blocks_attempt(id));
        self.close(id);
        Ok(())
    }

    /// Removes an attempt from `open` when it is settled and its worker is gone.
    fn close(&mut self, id: AttemptId) {
        let attempt = self.attempt(id);
        if attempt.live || attempt.result.is_none() {
            return;
        }
        let on_snapshot = self.role(&attempt.unit).is_some_and(|role| role.on_snapshot());
        let snapshot = attempt.worker_worktree.clone();
        if self.open.remove(&id) && on_snapshot {
            self.leftovers.extend(snapshot);
        }
    }

    pub(super) fn attempt_mut(&mut self, id: AttemptId) -> Folded<&mut Attempt> {
        let attempt = self.attempts.get_mut((id.0 as usize).wrapping_sub(1));
        attempt.ok_or_else(|| UserError::new(format!("attempt {} never started", id.0)))
    }

    pub(super) fn unit_mut(&mut self, id: &UnitId) -> Folded<&mut Unit> {
        let unit = self.step_mut(&id.step)?.units.iter_mut().find(|unit| unit.part == id.part);
        unit.ok_or_else(|| UserError::new(format!("{id} never started")))
    }
}
