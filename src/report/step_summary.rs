//! Sums up the attempts of each step for the views.

use super::words;
use crate::engine::status::{self, StepStatus};
use crate::engine::{Attempt, Phase, State, StepState};
use crate::model::Usage;
use crate::model::plan::Step;
use crate::util::words::{list, plural};

pub(crate) struct StepSummary<'a> {
    state: &'a State,
    pub step: &'a Step,
    pub step_state: &'a StepState,
    /// The attempts of all units of the step, oldest first.
    pub attempts: Vec<&'a Attempt>,
}

impl<'a> StepSummary<'a> {
    /// Returns a summary for every configured step, in the config's order.
    pub(crate) fn all(state: &'a State) -> Vec<Self> {
        let mut summaries: Vec<Self> = state
            .each_step()
            .map(|(step, step_state)| Self { state, step, step_state, attempts: Vec::new() })
            .collect();
        for attempt in &state.attempts {
            if let Some(position) = state.position(&attempt.unit.step) {
                summaries[position].attempts.push(attempt);
            }
        }
        summaries
    }

    /// Leaves out the steps whose status is "skipped".
    pub(crate) fn in_run(state: &'a State) -> Vec<Self> {
        let mut summaries = Self::all(state);
        summaries.retain(|summary| summary.status() != StepStatus::Skipped);
        summaries
    }

    /// Returns whether the step is skipped because it passed in the inherited run.
    pub(crate) fn is_carried(&self) -> bool {
        self.step_state.phase == Phase::Skipped && self.state.carried.contains(&self.step.id)
    }

    pub(crate) fn status(&self) -> StepStatus {
        let is_open = |id| self.state.question(id).is_open();
        match &self.step_state.phase {
            Phase::Skipped if self.is_carried() => StepStatus::Succeeded,
            Phase::Skipped => StepStatus::Skipped,
            Phase::Pending => StepStatus::Pending,
            Phase::Running if self.step_state.question.is_some_and(is_open) => {
                StepStatus::WaitingApproval
            }
            // The steps of a stopped run continue after a resume.
            Phase::Running if self.state.conclusion.is_some() && !self.has_open_attempt() => {
                StepStatus::Pending
            }
            Phase::Running => StepStatus::Running,
            Phase::Passed => StepStatus::Succeeded,
            Phase::Failed(result) => result.outcome.into(),
        }
    }

    fn has_open_attempt(&self) -> bool {
        self.attempts.iter().any(|attempt| attempt.result.is_none())
    }

    pub(crate) fn note(&self) -> &str {
        let last = self.attempts.last();
        match &self.step_state.phase {
            Phase::Failed(result) => &result.note,
            Phase::Passed => last.and_then(|a| a.result.as_ref()).map_or("", |result| &result.note),
            _ if self.is_carried() => "prior run",
            _ => last.and_then(|attempt| attempt.dialog.as_deref()).unwrap_or_default(),
        }
    }

    /// Returns the workers of the step's attempts, or else its likely worker.
    pub(crate) fn workers(&self) -> String {
        let mut workers = Vec::new();
        for worker in self.attempts.iter().map(|attempt| words::worker(attempt.agent.as_ref())) {
            if !workers.contains(&worker) {
                workers.push(worker);
            }
        }
        if !workers.is_empty() {
            return list(workers);
        }
        let (agents, missing) = (self.step.work.agents(), &self.state.machine.missing);
        let installed = agents.iter().find(|agent| !missing.iter().any(|m| m == agent.program()));
        words::worker(installed.or(agents.first())).to_owned()
    }

    /// Returns the highest number of attempts that one unit of the step has had.
    pub(crate) fn attempt_count(&self) -> u32 {
        self.attempts.iter().map(|attempt| attempt.number).max().unwrap_or(0)
    }

    /// Returns how long at least one attempt of the step has been running, up to `now`.
    pub(crate) fn worked_ms(&self, now: i64) -> i64 {
        let (mut total, mut counted_to) = (0, i64::MIN);
        for attempt in &self.attempts {
            let end = attempt.ended_at.unwrap_or(now);
            total += (end - attempt.started_at.max(counted_to)).max(0);
            counted_to = counted_to.max(end);
        }
        total
    }

    pub(crate) fn usage(&self) -> Option<Usage> {
        let mut known = self.attempts.iter().filter_map(|attempt| attempt.usage());
        let mut sum = known.next()?;
        known.for_each(|usage| sum += usage);
        Some(sum)
    }

    /// Returns a note on what the step's usage includes and leaves out.
    pub(crate) fn usage_note(&self) -> String {
        let unknown = match status::unmetered(self.attempts.iter().copied()) {
            0 => None,
            _ if self.usage().is_none() => Some("unknown".to_owned()),
            count => Some(format!("unknown for {}", plural(count, "attempt"))),
        };
        let extra = self.attempts.iter().filter(|attempt| attempt.number > 1).count();
        let notes = [
            self.is_carried().then(|| "prior run".to_owned()),
            unknown,
            (extra > 0).then(|| format!("+{}", plural(extra, "extra attempt"))),
            self.has_open_attempt().then(|| "unfinished".to_owned()),
        ];
        list(notes.into_iter().flatten())
    }
}
