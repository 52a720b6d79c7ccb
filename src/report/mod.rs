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

/// How a run is shown.
#[derive(Clone, Copy, Default)]
pub struct Output {
    /// Prints JSON events on stdout, and everything else on stderr.
    pub json: bool,
    /// Prints nothing on stdout, which the caller needs for its own result.
    pub keeps_stdout_free: bool,
    /// Whether the status page may be opened in a browser, if the config asks for that.
    pub may_open_page: bool,
}

/// What the views are started with.
#[derive(Clone)]
pub struct Options {
    /// The worktree that the run works in.
    pub workspace: Workspace,
    pub run: RunDir,
    pub output: Output,
    pub notify: Option<notify::Config>,
}
