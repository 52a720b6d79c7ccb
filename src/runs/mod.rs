//! What a user can do with a run, as plain functions: start, resume, control, rewind, apply and list.
//!
//! The command line, batches and `issue` all call these functions. They block, and they ask a
//! person only through [`Questions`].

pub(crate) mod apply;
mod backend;
pub(crate) mod changes;
pub(crate) mod control;
mod coordinate;
pub(crate) mod demo;
mod history;
pub(crate) mod list;
mod missing_work;
pub(crate) mod objective;
pub(crate) mod preflight;
mod resume;
pub(crate) mod rewind;
mod start;
pub(crate) mod worktree;

pub(crate) use backend::RuntimeBackend;
pub(crate) use history::{RunHistory, current_workspace, find};
pub(crate) use resume::{ResumeRequest, resume};
pub(crate) use start::{StartRequest, start};

pub(crate) use crate::report::Output;

type Result<T, E = crate::util::error::UserError> = std::result::Result<T, E>;

/// What starting or resuming may have to ask. The defaults are the answers when no person is there.
pub(crate) trait Questions {
    fn objective(&self) -> Option<String> {
        None
    }

    /// In a main checkout: returns `true` for a new worktree, and `false` to work in the checkout.
    fn wants_new_worktree(&self) -> Option<bool> {
        None
    }

    /// Returns the index of the run to resume, or `None` to start a new run.
    fn pick_earlier_run(&self, _runs: &[list::RunRow]) -> Option<usize> {
        None
    }

    /// Returns whether to resume although the work that `loss` describes is missing.
    fn accepts_loss(&self, _loss: &str) -> bool {
        false
    }
}

/// For a run that no person attends.
pub(crate) struct Nobody;

impl Questions for Nobody {}
