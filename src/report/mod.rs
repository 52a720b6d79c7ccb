//! Views of the journal: the console, the status page, files, notifications and JSON events.
//! Nothing here changes a run or makes a run wait.

mod console;
mod documents;
pub(crate) mod events;
pub(crate) mod hints;
pub(crate) mod needs;
pub(crate) mod notify;
pub(crate) mod page;
mod publisher;
mod reporter;
mod status;
pub(crate) mod step_summary;
pub(crate) mod tasks;
pub(crate) mod words;

pub(crate) use console::overview;
pub(crate) use hints::Hints;
pub(crate) use page::preview;
pub(crate) use publisher::refresh;
pub(crate) use reporter::{Reporter, TerminalGuard};
pub(crate) use status::status;

use crate::workspace::{RunDir, Workspace};

/// How a run is shown.
#[derive(Clone, Copy, Default)]
pub(crate) struct Output {
    /// Prints JSON events on stdout, and everything else on stderr.
    pub json: bool,
    /// Prints nothing on stdout, which the caller needs for its own result.
    pub keeps_stdout_free: bool,
    /// Whether the status page may be opened in a browser, if the config asks for that.
    pub may_open_page: bool,
}

/// What the views are started with.
#[derive(Clone)]
pub(crate) struct Options {
    /// The worktree that the run works in.
    pub workspace: Workspace,
    pub run: RunDir,
    pub output: Output,
    pub notify: Option<notify::Config>,
}
