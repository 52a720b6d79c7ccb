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
pub use store::{Error, FORMAT, Journal, JournalWriter, read, replay};

// REMOVE: use the names before `as`
pub use self::{
    ExplainedOutcome as Ruling, FixRequest as Jump, FollowUp as Then, MachineInfo as Setting,
    MissingInput as Gap, OrcaBinding as Binding, RunOutcome as Finish, StopReason as Stop,
};
pub use crate::workspace::{ArtifactChange, Checkpoint, WorkerWorktree};
