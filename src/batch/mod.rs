//! Runs many objectives, a few at a time on each machine, with one overview and one summary.
//!
//! `file` reads what the user typed, `plan` checks it, and `store` remembers each entry's job.
//! `board` decides which entry starts where, and `drive` starts and follows the jobs.

mod board;
mod console;
mod drive;
pub(crate) mod file;
pub(crate) mod job;
mod page;
mod plan;
mod readiness;
pub(crate) mod remote;
mod row;
mod store;

pub(crate) use board::{Board, Policy};
pub(crate) use console::Console;
pub(crate) use drive::BatchRun;
pub(crate) use page::Page;
pub(crate) use plan::{BatchPlan, PlannedEntry};
pub(crate) use row::{EntryOutcome, EntryStatus, Row};
pub(crate) use store::{BatchStore, EntryKey, EntryRecord};

type Result<T = (), E = crate::util::error::UserError> = std::result::Result<T, E>;
