//! Gives one task to one agent, without supervision: there is no Orca task, no wait and no journal.

mod brief;
mod create;
mod handoff_branch;
mod launch;
mod remove;
mod repository;
mod terminal;
mod validate;

pub use brief::Brief;
pub use create::{Creation, CreationOptions};
pub use remove::{Removal, RemovalOptions};
pub use repository::{Repository, connect};
pub use terminal::TerminalPrompt;
