//! Why an agent cannot be started, or why its leftovers cannot be removed.

use crate::model::Ending;
use crate::util::error::UserError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The agent is not installed, or a file cannot be read or written. This counts as a crash.
    #[error(transparent)]
    Failed(UserError),
    /// The config or the worktree does not allow the turn, so another attempt would not help.
    #[error(transparent)]
    Rejected(#[from] UserError),
}

impl From<Error> for UserError {
    fn from(error: Error) -> Self {
        Self::new(error.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl From<Error> for Ending {
    fn from(error: Error) -> Self {
        match error {
            Error::Rejected(error) => Self::Refused(error.to_string()),
            Error::Failed(error) => Self::Crashed(error.to_string()),
        }
    }
}
