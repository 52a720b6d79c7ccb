//! A worktree with its lock, artifacts, history and checkpoints. Functions block and never print.

mod artifacts;
mod checkpoints;
mod diff;
pub(crate) mod disk;
mod history;
mod ignored;
mod layout;
mod legacy;
mod lock;
mod merge;
mod prune;
mod refs;
mod restore;
mod runs;
mod snapshots;
mod stored;
mod switch;
mod worker_worktrees;
mod worktrees;

pub(crate) use artifacts::changes_between;
pub use artifacts::{Files, files_at};
pub use checkpoints::Checkpoints;
pub use layout::Workspace;
pub use legacy::VIEWER_SCRIPT;
pub(crate) use legacy::{KitRun, is_viewer_script};
pub(crate) use lock::Lock;
pub use merge::Merge;
pub(crate) use restore::Applied;
pub use runs::RunDir;
pub use stored::WorkerWorktree;
pub(crate) use stored::{ArtifactChange, Checkpoint};
pub use worker_worktrees::Removal;
pub(crate) use worktrees::run_name;

use crate::util::error::UserError;

pub type Result<T> = std::result::Result<T, Error>;

/// Git's errors are separate, because a merge repeats after one.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Git(#[from] crate::git::Error),
    #[error(transparent)]
    Other(#[from] UserError),
}

impl From<Error> for UserError {
    fn from(error: Error) -> Self {
        match error {
            Error::Git(error) => error.into(),
            Error::Other(error) => error,
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Other(error.into())
    }
}
