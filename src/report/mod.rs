//! Views of the journal: the console, the status page, files, notifications and JSON events.
//! Nothing here changes a run or makes a run wait.

mod console;
mod documents;
pub mod events;
pub mod hints;
pub mod needs;
pub mod notify;
pub mod page;
mod publisher;
mod reporter;
mod status;
pub mod step_summary;
pub mod tasks;
pub mod words;

pub use console::overview;
pub use hints::Hints;
pub use page::preview;
pub use publisher::refresh;
pub use reporter::{Reporter, TerminalGuard};
pub use status::status;

use crate::workspace::{RunDir, Workspace};

// REMOVE: use TerminalGuard
pub type Loan = TerminalGuard;

// REMOVE: use step_summary::StepSummary
pub mod tally {
    pub use super::step_summary::StepSummary as Tally;
}

/// What the views are started with.
#[derive(Clone)]
pub struct Options {
    /// The worktree that the run works in.
    pub workspace: Workspace,
    pub run: RunDir,
    /// Prints JSON events on stdout, and everything else on stderr.
    pub json: bool,
    pub open_page: bool,
    pub notify: Option<notify::Config>,
}
