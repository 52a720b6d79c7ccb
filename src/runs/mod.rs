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
pub(crate) mod earlier;
mod history;
pub(crate) mod list;
mod missing_work;
pub(crate) mod objective;
pub(crate) mod preflight;
mod questions;
mod resume;
pub(crate) mod rewind;
mod start;
pub(crate) mod worktree;

pub(crate) use backend::RuntimeBackend;
pub(crate) use history::{RunHistory, current_workspace, find};
pub(crate) use questions::{Nobody, Questions};
pub(crate) use resume::{ResumeRequest, resume};
pub(crate) use start::{StartRequest, load_config, start};

pub(crate) use crate::report::Output;

type Result<T, E = crate::util::error::UserError> = std::result::Result<T, E>;
