//! Handing work over outside a pipeline: to one agent in a worktree of its own (`spinoff`), and to
//! whoever comes back to it later (`closeout`).
//!
//! Each has two phases. `check` changes nothing and may refuse; what it returns is then carried out.

mod agent;
pub mod closeout;
pub mod spinoff;

use std::path::Path;

use crate::{orca, workspace};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Git(#[from] crate::git::Error),
    /// What is wrong, and the fix.
    #[error("{0}")]
    Stop(String),
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Orca(#[from] orca::Error),
    #[error(transparent)]
    Workspace(#[from] workspace::Error),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an [`Error::Stop`] with this message.
macro_rules! stop {
    ($($message:tt)*) => {
        return Err($crate::handover::Error::Stop(format!($($message)*)))
    };
}
use stop;

/// Names the file in an error about it.
fn at(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |error| Error::Stop(format!("{}: {error}", path.display()))
}

/// How many commits of HEAD would be lost with `branch`: those on no other branch, local or remote.
/// The remote-tracking branch `doomed` does not count as a copy.
fn lone_commits(git: &crate::git::Git, branch: &str, doomed: Option<&str>) -> Result<u64> {
    let mut args = ["rev-list", "--count", "HEAD", "--not"].map(String::from).to_vec();
    args.extend([format!("--exclude={branch}"), "--branches".into()]);
    args.extend(doomed.map(|name| format!("--exclude={name}")));
    args.push("--remotes".into());
    Ok(git.run(&args)?.parse().unwrap_or(u64::MAX))
}

/// Each uncommitted change: git's two letters for it, and its path.
fn changes(git: &crate::git::Git) -> Result<Vec<(String, String)>> {
    let listed = git.run(&["status", "--porcelain", "-z", "--no-renames", "-unormal"])?;
    let entries = listed.split('\0').filter_map(|entry| entry.split_at_checked(3));
    Ok(entries.map(|(state, path)| (state.trim().to_owned(), path.to_owned())).collect())
}
