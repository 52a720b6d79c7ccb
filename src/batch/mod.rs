//! Runs many objectives, a few at a time on each machine, with one overview and one summary.
//!
//! `file` reads what the user typed, `plan` checks it, and `store` remembers each entry's job.
//! `board` decides which entry starts where, and `drive` starts and follows the jobs.

mod board;
mod console;
mod drive;
pub mod file;
mod interrupts;
pub mod job;
mod page;
mod plan;
mod readiness;
pub mod remote;
mod row;
mod store;

pub use board::{Board, BoardEntry, Policy};
pub use console::Console;
pub use drive::BatchRun;
pub use page::Page;
pub use plan::{BatchPlan, PlannedEntry};
pub use row::{EntryOutcome, EntryStatus, Row};
pub use store::{BatchStore, EntryKey, EntryRecord};

type Result<T = (), E = crate::util::error::UserError> = std::result::Result<T, E>;
