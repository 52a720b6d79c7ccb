//! Every git command that orca-flow runs. Each function blocks until git has ended.

mod command;
mod ids;

use std::io;
use std::path::PathBuf;

pub use command::{Git, fields, text};
pub use ids::{CommitId, TreeId};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("git is not on PATH; install git 2.38 or later")]
    NotInstalled,
    #[error("{}: {cause}{}", dir.display(), crate::util::files::remedy(cause))]
    NotRun { dir: PathBuf, cause: io::Error },
    #[error("`git {command}` failed in {}: {stderr}", dir.display())]
    Failed { command: String, dir: PathBuf, stderr: String },
}
