//! The state of one attempt, as derived from the journal.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Feedback;
use crate::journal::{Cause, Evidence, ExplainedOutcome, NudgeReason, Tab, WorkerWorktree};
use crate::model::plan::AgentChoice;
use crate::model::{AttemptId, Ending, UnitId, Usage};

#[derive(Clone, Debug, Default)]
pub struct Attempt {
    pub id: AttemptId,
    pub unit: UnitId,
    /// The attempt's number within its unit, from 1.
    pub number: u32,
    pub cause: Cause,
    /// `None` for a command.
    pub agent: Option<AgentChoice>,
    /// The index of `agent` in the step's list of agents.
    pub slot: usize,
    /// The attempt continues the conversation of an earlier attempt.
    pub continues: bool,
    pub session: Option<String>,
    pub started_at: i64,
    pub ended_at: Option<i64>,
    /// The value of `State::worked_ms` when the attempt started.
    pub started_worked_ms: u64,
    /// `before` and `after` are indexes into `State::checkpoints`.
    /// `before` is set when the attempt is prepared, and no worker starts earlier.
    pub before: Option<usize>,
    pub after: Option<usize>,
    pub interactive: bool,
    pub worker_worktree: Option<WorkerWorktree>,
    /// Where the unit's previous artifact was moved to.
    pub earlier: Option<PathBuf>,
    pub tab: Option<Tab>,
    pub turn: Turn,
    /// The number of the turn for which the current worker was launched.
    pub launch: u32,
    /// The worker may be alive.
    pub live: bool,
    /// An interactive worker has passed its time limit and was left running.
    pub capped: bool,
    /// The dialog at which the worker waits.
    pub dialog: Option<String>,
    /// The user was warned that the worker is silent.
    pub silent: bool,
    /// What a fix round asked this attempt to fix.
    pub(super) feedback: Option<Feedback>,
    pub(super) spent: BTreeMap<u32, Usage>,
    /// The outcome, once the attempt is settled.
    pub result: Option<ExplainedOutcome>,
}

/// An attempt's latest turn: its prompt, or a nudge.
#[derive(Clone, Debug, Default)]
pub struct Turn {
    /// From 1.
    pub number: u32,
    pub nudge: Option<NudgeReason>,
    /// The text of this turn was typed into the worker's terminal.
    pub typed: bool,
    /// Whether the worker reported success to Orca, if it reported at all in this attempt.
    pub reported: Option<bool>,
    /// That report came during this turn.
    pub reported_now: bool,
    pub end: Option<(Ending, Evidence)>,
}

impl Attempt {
    pub(crate) fn nudges(&self) -> u32 {
        self.turn.number - 1
    }

    /// Returns the attempt's usage, or `None` if that is unknown.
    pub(crate) fn usage(&self) -> Option<Usage> {
        let mut launches = self.spent.values();
        let mut sum = *launches.next()?;
        launches.for_each(|usage| sum += *usage);
        Some(sum)
    }

    /// Returns the usage of the worker that was launched for this turn.
    pub(crate) fn spent_in(&self, launch: u32) -> Option<Usage> {
        self.spent.get(&launch).copied()
    }

    /// Returns whether the worker is in the middle of a turn.
    pub(crate) fn is_working(&self) -> bool {
        self.result.is_none() && self.turn.end.is_none()
    }

    pub(crate) fn evidence(&self) -> Option<&Evidence> {
        self.turn.end.as_ref().map(|(_, evidence)| evidence)
    }
}
