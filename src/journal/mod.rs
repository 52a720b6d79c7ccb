//! The append-only event log of a run, and the types that it stores. It never holds a secret.

mod decision;
mod event;
mod evidence;
mod question;
mod store;

pub use decision::*;
pub use event::*;
pub use evidence::*;
pub use question::*;
pub use store::{Error, FORMAT, Journal, JournalWriter, replay};

pub use crate::workspace::{Checkpoint, WorkerWorktree};
