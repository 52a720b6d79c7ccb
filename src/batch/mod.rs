//! Many errands, a few at a time on each machine, with one overview and one summary.
//!
//! `file` reads what the user typed, `store` remembers which errand each entry got, `board` decides
//! what starts where, and `drive` makes it happen.

mod board;
mod console;
mod drive;
pub mod file;
pub mod job;
mod page;
pub mod remote;
mod row;
mod store;

pub use board::{Board, Job, Policy};
pub use console::Console;
pub use drive::drive;
pub use page::Page;
pub use row::{Row, Status, Verdict};
pub use store::{BatchStore, Key, Record};
