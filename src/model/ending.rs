//! How a worker's turn ended. The journal stores this type.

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
