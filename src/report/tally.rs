//! What each step's attempts add up to.

use super::words;
use crate::engine::status::{self, StepStatus};
use crate::engine::{Attempt, Phase, State, StepState};
use crate::model::Usage;
use crate::model::plan::Step;

pub struct Tally<'a> {
    state: &'a State,
    pub step: &'a Step,
    pub at: &'a StepState,
    /// Those of all its workers, oldest first.
    pub attempts: Vec<&'a Attempt>,
}

impl<'a> Tally<'a> {
    /// One for every configured step, in the config's order.
    pub fn all(state: &'a State) -> Vec<Self> {
        let mut tallies: Vec<Self> = state
            .each_step()
            .map(|(step, at)| Self { state, step, at, attempts: Vec::new() })
            .collect();
        for attempt in &state.attempts {
            if let Some(position) = state.position(&attempt.unit.step) {
                tallies[position].attempts.push(attempt);
            }
        }
        tallies
    }

    /// It was left out, and had passed in the run that this one inherits from.
    pub fn is_carried(&self) -> bool {
        self.at.phase == Phase::Skipped && self.state.carried.contains(&self.step.id)
    }

    pub fn is_in_run(&self) -> bool {
        self.mark() != StepStatus::Skipped
    }

    pub fn mark(&self) -> StepStatus {
        match &self.at.phase {
            Phase::Skipped if self.is_carried() => StepStatus::Succeeded,
            Phase::Skipped => StepStatus::Skipped,
            Phase::Pending => StepStatus::Pending,
            Phase::Running
                if self.at.question.is_some_and(|id| self.state.question(id).is_open()) =>
            {
                StepStatus::WaitingApproval
            }
            // A run that was stopped leaves its steps to be taken up again.
            Phase::Running if self.state.conclusion.is_some() && !self.is_at_work() => {
                StepStatus::Pending
            }
            Phase::Running => StepStatus::Running,
            Phase::Passed => StepStatus::Succeeded,
            Phase::Failed(ruling) => ruling.outcome.into(),
        }
    }

    fn is_at_work(&self) -> bool {
        self.attempts.iter().any(|attempt| attempt.ruling.is_none())
    }

    /// What a person should know about how it stands.
    pub fn note(&self) -> &str {
        let last = self.attempts.last();
        match &self.at.phase {
            Phase::Failed(ruling) => &ruling.note,
            Phase::Passed => last.and_then(|a| a.ruling.as_ref()).map_or("", |ruling| &ruling.note),
            _ if self.is_carried() => "prior run",
            _ => last.and_then(|attempt| attempt.dialog.as_deref()).unwrap_or_default(),
        }
    }

    /// Who has worked on it or, before that, who will.
    pub fn workers(&self) -> String {
        let mut workers = Vec::new();
        for worker in self.attempts.iter().map(|attempt| words::worker(attempt.agent.as_ref())) {
            if !workers.contains(&worker) {
                workers.push(worker);
            }
        }
        let mut agents = self.step.work.agents().iter();
        let first = agents.find(|a| !self.state.setting.missing.iter().any(|m| m == a.program()));
        match workers.is_empty() {
            true => words::worker(first.or(self.step.work.agents().first())).to_owned(),
            false => words::list(workers),
        }
    }

    /// The most attempts that one of its workers has had.
    pub fn tries(&self) -> u32 {
        self.attempts.iter().map(|attempt| attempt.number).max().unwrap_or(0)
    }

    /// The time for which at least one of its workers has worked, by `now`.
    pub fn worked(&self, now: i64) -> i64 {
        let (mut total, mut counted_to) = (0, i64::MIN);
        for attempt in &self.attempts {
            let end = attempt.ended_at.unwrap_or(now);
            total += (end - attempt.started_at.max(counted_to)).max(0);
            counted_to = counted_to.max(end);
        }
        total
    }

    /// What it is known to have spent.
    pub fn usage(&self) -> Option<Usage> {
        self.attempts.iter().filter_map(|attempt| attempt.usage()).reduce(|mut sum, usage| {
            sum += usage;
            sum
        })
    }

    /// What its figures leave out, or take in.
    pub fn usage_note(&self) -> String {
        let unknown = match status::unmetered(self.attempts.iter().copied()) {
            0 => None,
            _ if self.usage().is_none() => Some("unknown".to_owned()),
            count => Some(format!("unknown for {}", words::plural(count, "attempt"))),
        };
        let extra = self.attempts.iter().filter(|attempt| attempt.number > 1).count();
        let notes = [
            self.is_carried().then(|| "prior run".to_owned()),
            unknown,
            (extra > 0).then(|| format!("+{}", words::plural(extra, "extra attempt"))),
            self.is_at_work().then(|| "unfinished".to_owned()),
        ];
        words::list(notes.into_iter().flatten())
    }
}
