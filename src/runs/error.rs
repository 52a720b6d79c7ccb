//! Why a command on a run failed, and whether the command had changed anything by then.

use crate::util::error::UserError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing was changed.
    #[error(transparent)]
    Refused(UserError),
    /// The command had already changed files, a journal or a worktree.
    #[error(transparent)]
    Incomplete(UserError),
}

impl Error {
    pub fn incomplete(error: impl Into<UserError>) -> Self {
        Self::Incomplete(error.into())
    }

    /// Marks an error that came after the caller's own changes.
    pub fn after_changes(self) -> Self {
        let (Self::Refused(error) | Self::Incomplete(error)) = self;
        Self::Incomplete(error)
    }
}

/// `?` means that nothing was changed yet. After a change, use [`Error::incomplete`].
impl<E: Into<UserError>> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Refused(error.into())
    }
}

// REMOVE
macro_rules! shown_as_is {
    ($($error:ty),*) => {$(
        impl From<$error> for UserError {
            fn from(error: $error) -> Self {
                Self::new(error.to_string())
            }
        }
    )*};
}
shown_as_is!(
    crate::workspace::Error,
    crate::journal::Error,
    crate::orca::Error,
    crate::config::ConfigError,
    crate::agents::Error
);
