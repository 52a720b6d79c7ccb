//! The exit statuses that scripts depend on.

use crate::journal::RunOutcome;
use crate::util::error::UserError;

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
    /// A command marks an error that follows its changes with [`UserError::after_changes`].
    pub(crate) fn of_error(error: &anyhow::Error) -> Self {
        let has_changes = error.downcast_ref().is_some_and(UserError::is_after_changes);
        if has_changes { Self::Failed } else { Self::Refused }
    }
}

impl From<RunOutcome> for Exit {
    fn from(finish: RunOutcome) -> Self {
        match finish {
            RunOutcome::Succeeded => Self::Done,
            RunOutcome::Failed | RunOutcome::Unknown => Self::Failed,
            RunOutcome::Paused | RunOutcome::StillRunning | RunOutcome::OverBudget => Self::Paused,
            RunOutcome::Interrupted => Self::Interrupted,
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
