//! Every git command that orca-flow runs, as methods of [`Git`]. Each blocks until git has ended.
//!
//! A `revision` parameter takes anything that git can resolve, such as `HEAD` or `origin/main`.

mod command;
mod diff;
mod ids;
mod index;
mod merge;
mod refs;
mod remotes;
mod repository;
mod revisions;
mod trees;

use std::path::PathBuf;

pub(crate) use command::{Git, INHERITED_VARIABLES, remove_inherited_variables};
pub(crate) use diff::{DiffStat, DiffStyle, TreeChange};
pub(crate) use ids::CommitId;
pub use ids::TreeId;
pub(crate) use index::{AddReport, Tracking, UncommittedChange};
pub(crate) use merge::{ConflictSide, TreeMerge};
pub(crate) use refs::RefWriter;
pub(crate) use remotes::choose_remote;
pub(crate) use repository::{GitDirs, git_dir_of, main_checkout_of};
pub(crate) use trees::{TreeEdit, TreeEntry};

use crate::util::error::UserError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("git is not on PATH; install git 2.38 or later")]
    NotInstalled,
    #[error("merging needs git 2.38 or later; update git")]
    TooOldToMerge,
    #[error("{}: {cause}", dir.display())]
    Io { dir: PathBuf, cause: UserError },
    #[error("`git {command}` failed in {}: {stderr}", dir.display())]
    Failed { command: String, dir: PathBuf, stderr: String },
}

impl From<Error> for UserError {
    fn from(error: Error) -> Self {
        Self::new(error.to_string())
    }
}
