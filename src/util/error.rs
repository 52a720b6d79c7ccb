//! The error that a user can fix, and the logging of errors that orca-flow continues after.

use std::error::Error;
use std::{fmt, io};

/// Says what went wrong, what caused it, and how to fix it.
#[derive(Debug)]
pub struct UserError {
    message: String,
    cause: Option<Box<dyn Error + Send + Sync>>,
    hint: Option<String>,
    is_after_changes: bool,
}

impl UserError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), cause: None, hint: None, is_after_changes: false }
    }

    pub(crate) fn caused_by(self, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    /// A hint that starts with a capital letter is shown as a sentence of its own.
    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Marks an error that came after the command had changed files, a journal or a worktree.
    pub(crate) fn after_changes(error: impl Into<Self>) -> Self {
        Self { is_after_changes: true, ..error.into() }
    }

    pub(crate) fn is_after_changes(&self) -> bool {
        self.is_after_changes
    }
}

/// Shows `message: cause; hint`. The cause comes before the hint, so it is not also a `source`.
impl fmt::Display for UserError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if let Some(cause) = &self.cause {
            write!(f, ": {cause}")?;
        }
        match &self.hint {
            Some(hint) if hint.starts_with(char::is_uppercase) => write!(f, ". {hint}"),
            Some(hint) => write!(f, "; {hint}"),
            None => Ok(()),
        }
    }
}

impl Error for UserError {}

/// The errors of `fs_err` already name the file and the operation.
impl From<io::Error> for UserError {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        let described = Self::new(error.to_string());
        match error.kind() {
            StorageFull | QuotaExceeded => described.hint("free some space"),
            PermissionDenied | ReadOnlyFilesystem => {
                described.hint("make it and its folder readable and writable for you")
            }
            _ => described,
        }
    }
}

pub(crate) trait OkOrLog<T> {
    /// Like `ok`, but `ORCA_FLOW_LOG=debug` shows the error and the line that ignored it.
    fn ok_or_log(self) -> Option<T>;
}

impl<T, E: fmt::Display> OkOrLog<T> for Result<T, E> {
    #[track_caller]
    fn ok_or_log(self) -> Option<T> {
        let at = std::panic::Location::caller();
        self.inspect_err(|error| tracing::debug!(%at, "ignored: {error:#}")).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hint_follows_the_message_and_its_cause() {
        let error = || UserError::new("cannot read a.md").caused_by("it is a folder");
        let shown = |hint| error().hint(hint).to_string();
        assert_eq!(shown("name a file"), "cannot read a.md: it is a folder; name a file");
        assert_eq!(shown("Run: ls"), "cannot read a.md: it is a folder. Run: ls");
    }
}
