//! Gives one task to one agent, without supervision: there is no Orca task, no wait and no journal.

mod brief;
mod create;
mod handoff_branch;
mod launch;
mod remove;
mod repository;
mod terminal;
mod validate;

pub(crate) use brief::Brief;
pub(crate) use create::{Creation, CreationOptions};
pub(crate) use remove::{Removal, RemovalOptions};
pub(crate) use repository::{Repository, connect};
pub(crate) use terminal::TerminalPrompt;
