//! What can go wrong in a workspace.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Git(#[from] crate::git::Error),
    #[error("{}: {cause}{}", path.display(), crate::util::files::remedy(cause))]
    Io { path: PathBuf, cause: io::Error },
    /// Another run holds the worktree. The text says which, and what to do.
    #[error("{0}")]
    Locked(String),
    /// The request cannot be met. The text says why, and what to do.
    #[error("{0}")]
    Refused(String),
}

/// Names the file that an I/O error is about.
pub(super) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { path: path.to_owned(), cause })
    }
}
