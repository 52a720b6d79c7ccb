//! How a worker's turn ended, and what it spent. The journal stores these types.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The process ended and did not report failure.
    Finished,
    /// A command ended with this status, which is not 0.
    Exited(i32),
    /// An interactive agent reported to Orca, and is still alive.
    Reported { succeeded: bool },
    /// An interactive agent's screen has stopped changing, and the agent is still alive.
    Idle,
    /// The worker failed, with this message.
    Crashed(String),
    /// The worker was not started, for a reason that only a person can fix.
    Refused(String),
    /// A rate or usage limit. `until` is in epoch milliseconds.
    Limited { until: Option<i64>, message: String },
    /// `fix` is the command that logs in.
    LoggedOut { message: String, fix: String },
    /// A headless worker was stopped at its hard cap.
    TimedOut,
    /// The coordinator stopped the worker.
    Stopped,
    /// The launcher died and left no result.
    Lost,
}

/// Tokens spent. No count includes another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The agent's own estimate, where it gives one.
    pub usd: Option<f64>,
}

impl Usage {
    pub fn total(&self) -> u64 {
        let cached = self.cache_read.saturating_add(self.cache_write);
        self.input.saturating_add(self.output).saturating_add(cached)
    }

    /// Takes away an earlier total. No count of tokens goes below zero.
    pub(crate) fn subtract(&mut self, earlier: Self) {
        self.input = self.input.saturating_sub(earlier.input);
        self.output = self.output.saturating_sub(earlier.output);
        self.cache_read = self.cache_read.saturating_sub(earlier.cache_read);
        self.cache_write = self.cache_write.saturating_sub(earlier.cache_write);
        self.usd = self.usd.map(|usd| usd - earlier.usd.unwrap_or(0.0));
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.usd = [self.usd, other.usd].into_iter().flatten().reduce(|a, b| a + b);
    }
}
