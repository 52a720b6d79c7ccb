//! A job is one run in a new worktree, for a batch that may die or may be on another machine.
//!
//! A [`JobRequest`] is saved in a [`JobDir`]. A separate process locks that folder and performs
//! the job. The same request may be sent any number of times, and it makes only one run.

mod dir;
mod perform;
mod request;
mod result_commit;
mod summary;
mod watch;

pub(crate) use dir::JobDir;
pub(crate) use perform::perform;
pub(crate) use request::{JobId, JobPipeline, JobRequest, JobStart, PackedConfig, ResumePolicy};
pub(crate) use result_commit::result_branch;
pub(crate) use summary::{JobProblem, JobProgress, RunSummary};
pub(crate) use watch::{JobWatcher, follow};

use super::Result;
