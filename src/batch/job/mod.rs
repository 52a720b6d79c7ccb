//! An errand: one run in a new worktree, ordered by a process that may die or be far away.
//!
//! An [`JobRequest`] lies on a [`JobDir`], and a process of its own, the attendant, carries it out under
//! the desk's lock. The same order may be given any number of times, and makes one run.

mod dir;
mod request;
mod result_commit;
mod summary;
mod watch;

use std::io;
use std::path::{Path, PathBuf};

pub use dir::JobDir;
pub use request::{Carried, JobId, JobRequest, Pipeline, Revive, Start};
pub use result_commit::{result_branch, starting_commit};
pub use summary::{Command, Need, Progress, RunSummary, Trouble};
pub use watch::{JobWatcher, carry_out};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Git(#[from] crate::git::Error),
    #[error(transparent)]
    Workspace(#[from] crate::workspace::Error),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    /// The text says why, and what to do.
    #[error("{0}")]
    Refused(String),
}

pub type Result<T = ()> = std::result::Result<T, Error>;

/// Names the file in an I/O error.
pub fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::File { path: path.into(), cause }
}
