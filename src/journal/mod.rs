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
pub use store::replay;
pub(crate) use store::{Journal, JournalWriter};

pub(crate) use crate::workspace::Checkpoint;
pub use crate::workspace::WorkerWorktree;
