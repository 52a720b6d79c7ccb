//! The checks behind `check`, `ship` and `issue`, which test what an agent says it has done.
//!
//! A pipeline calls a check as an ordinary command step, so the engine knows nothing about checks.
//! Each check returns a Markdown report or a [`CheckError`].

pub(crate) mod contract;
pub(crate) mod issue;
pub(crate) mod report;
pub(crate) mod review;
pub(crate) mod ship;

mod context;
mod error;
pub(crate) mod markdown;
mod paths;
mod proof;
mod repo;
mod shell;
mod tool;

pub(crate) use context::{CheckSettings, Context, run_check};
pub(crate) use error::{CheckError, CheckErrorKind, Result};
use error::{Faults, cannot_run, failed, needs_person};
