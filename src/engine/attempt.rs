//! What the journal says of one attempt.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Feedback;
use crate::journal::{Cause, Evidence, NudgeReason, Ruling, Tab, WorkerWorktree};
use crate::model::plan::AgentChoice;
use crate::model::{AttemptId, Ending, UnitId, Usage};

#[derive(Clone, Debug)]
pub struct Attempt {
    pub id: AttemptId,
    pub unit: UnitId,
    /// Its place among its unit's attempts, from 1.
    pub number: u32,
    pub cause: Cause,
    /// `None` for a command.
    pub agent: Option<AgentChoice>,
    /// Its agent's place in the unit's list.
    pub slot: usize,
    /// It began in an earlier attempt's conversation.
    pub continues: bool,
    pub session: Option<String>,
    pub started_at: i64,
    pub ended_at: Option<i64>,
    /// [`State::worked_ms`](super::State::worked_ms) when it started.
    pub started_worked_ms: u64,
    /// Places in [`State::checkpoints`](super::State::checkpoints). `before` is set once the
    /// attempt is prepared, and no worker starts before that.
    pub before: Option<usize>,
    pub after: Option<usize>,
    pub interactive: bool,
    pub worker_worktree: Option<WorkerWorktree>,
    /// Where the unit's old artifact was put.
    pub earlier: Option<PathBuf>,
    pub tab: Option<Tab>,
    pub turn: Turn,
    /// The turn at which its present worker was launched.
    pub launch: u32,
    /// Its worker may be alive.
    pub live: bool,
    pub capped: bool,
    /// The dialog that its worker is parked on.
    pub dialog: Option<String>,
    /// It has been warned about for silence.
    pub silent: bool,
    /// What a fix round asked of it.
    pub(super) feedback: Option<Feedback>,
    pub(super) spent: BTreeMap<u32, Usage>,
    /// `Some` once it is settled.
    pub ruling: Option<Ruling>,
}

/// An attempt's latest turn: its prompt, or a nudge.
#[derive(Clone, Debug, Default)]
pub struct Turn {
    /// From 1.
    pub number: u32,
    pub nudge: Option<NudgeReason>,
    pub typed: bool,
    /// What the worker has reported to Orca in this attempt: whether it succeeded.
    pub reported: Option<bool>,
    /// That report came during this turn.
    pub reported_now: bool,
    pub end: Option<(Ending, Evidence)>,
}

impl Attempt {
    pub fn nudges(&self) -> u32 {
        self.turn.number - 1
    }

    /// What it has spent; `None` if that is unknown.
    pub fn usage(&self) -> Option<Usage> {
        self.spent.values().copied().reduce(|mut sum, usage| {
            sum += usage;
            sum
        })
    }

    /// What the worker that was launched for this turn has spent.
    pub fn spent_in(&self, launch: u32) -> Option<Usage> {
        self.spent.get(&launch).copied()
    }

    /// Its worker is in the middle of a turn.
    pub fn is_working(&self) -> bool {
        self.ruling.is_none() && self.turn.end.is_none()
    }

    pub fn evidence(&self) -> Option<&Evidence> {
        self.turn.end.as_ref().map(|(_, evidence)| evidence)
    }
}
