//! What a user can do with a run, as plain functions: start, resume, control, rewind, apply and list.
//!
//! The command line, batches and `issue` all call these functions. They block, and they ask a
//! person only through [`Questions`].

pub mod apply;
mod backend;
pub mod changes;
pub mod control;
mod coordinate;
pub mod demo;
pub mod earlier;
mod history;
pub mod list;
mod missing_work;
pub mod objective;
pub mod preflight;
mod questions;
mod resume;
pub mod rewind;
mod start;
pub mod worktree;

pub use backend::RuntimeBackend;
pub use history::{RunHistory, current_workspace, find};
pub use questions::{Nobody, Questions};
pub use resume::{ResumeRequest, resume};
pub use start::{StartRequest, load_config, start};

pub use crate::report::Output;

type Result<T, E = crate::util::error::UserError> = std::result::Result<T, E>;
