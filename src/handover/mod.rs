//! Hands work over outside a pipeline: to one agent in its own worktree (`spinoff`), and to whoever
//! returns to the work later (`closeout`).
//!
//! Each command has two phases. `check` changes nothing and may refuse. `perform` makes the changes.

pub(crate) mod closeout;
pub(crate) mod spinoff;

use crate::git::UncommittedChange;
use crate::util::error::UserError;
use crate::util::{term, words};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Other(UserError),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl<E: Into<UserError>> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

fn fail<T>(message: impl Into<String>) -> Result<T> {
    Err(UserError::new(message).into())
}

fn fail_with_hint<T>(message: impl Into<String>, hint: impl Into<String>) -> Result<T> {
    Err(UserError::new(message).hint(hint).into())
}

/// Returns the paths of `changes` as one short line.
fn list_changes(changes: &[UncommittedChange]) -> String {
    term::one_line(&words::list(changes.iter().map(|change| &change.path)), 200)
}

/// Returns a phrase such as "2 commits neither pushed nor merged".
fn unsaved_commits(count: u64) -> String {
    format!("{} neither pushed nor merged", words::plural(count as usize, "commit"))
}
