//! The exit statuses that scripts depend on.

use crate::journal::Finish;
use crate::runs;

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done,
    /// The pipeline or a check failed, or an error came after something was changed.
    Failed,
    /// Nothing was changed. The cause is the usage, the config, a check before the start or a lock.
    Refused,
    /// The run can be resumed. It needs a person or more budget, or a worker is still running.
    Paused,
    Interrupted,
    /// The status of a worker, or of a check that pauses the run that it is part of.
    Code(u8),
}

impl Exit {
    /// A command that has changed something must return its error as [`runs::Error::Incomplete`].
    pub fn of_error(error: &anyhow::Error) -> Self {
        match error.downcast_ref() {
            Some(runs::Error::Incomplete(_)) => Self::Failed,
            _ => Self::Refused,
        }
    }
}

impl From<Finish> for Exit {
    fn from(finish: Finish) -> Self {
        match finish {
            Finish::Succeeded => Self::Done,
            Finish::Failed | Finish::Unknown => Self::Failed,
            Finish::Paused | Finish::StillRunning | Finish::OverBudget => Self::Paused,
            Finish::Interrupted => Self::Interrupted,
        }
    }
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Done => 0,
            Exit::Failed => 1,
            Exit::Refused => 2,
            Exit::Paused => 3,
            Exit::Interrupted => 130,
            Exit::Code(code) => code,
        })
    }
}
