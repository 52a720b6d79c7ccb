//! What a turn is asked to do, the process that does it, and why that may fail to start.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::Ending;
use crate::model::plan::{AgentChoice, McpServer, Permissions, Skill};
use crate::util::error::UserError;

/// A worker's whole environment.
pub(crate) type Env = BTreeMap<OsString, OsString>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mode {
    #[default]
    Headless,
    Interactive,
}

/// One prompt for one agent. Every path is absolute.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Request {
    pub choice: AgentChoice,
    pub mode: Mode,
    /// `None` means the default of the mode.
    pub permissions: Option<Permissions>,
    /// Whether nobody is expected to answer the agent's own prompts.
    pub unattended: bool,
    pub prompt: String,
    pub cwd: PathBuf,
    /// This folder is writable at every permission level. It may lie outside `cwd`.
    pub artifacts: PathBuf,
    /// The folders that a commit writes to: the common git folder and the worktree's own.
    pub git_dirs: Vec<PathBuf>,
    /// A private folder for this turn, outside the worktree.
    pub scratch: PathBuf,
    /// The worktree's private folder for the log of the MCP servers that were added to its files.
    #[serde(rename = "ledger")]
    pub edit_log_dir: PathBuf,
    /// The conversation to continue.
    pub resume: Option<String>,
    pub skills: BTreeMap<String, Skill>,
    pub mcp: BTreeMap<String, McpServer>,
}

impl Request {
    /// Returns the level to grant, or `None` if the agent should ask the person at its terminal.
    pub(super) fn level(&self) -> Option<Permissions> {
        self.permissions.or(match self.mode {
            Mode::Headless => Some(Permissions::Workspace),
            Mode::Interactive => self.unattended.then_some(Permissions::Full),
        })
    }

    pub(super) fn is_headless(&self) -> bool {
        self.mode == Mode::Headless
    }

    /// Returns whether a person would answer a permission prompt.
    pub(super) fn is_attended(&self) -> bool {
        !self.is_headless() && !self.unattended
    }
}

/// The process to start in the request's `cwd`. It has no `Debug`, because `env` may hold secrets.
#[derive(Clone, Default)]
pub(crate) struct Launch {
    pub program: PathBuf,
    pub args: Vec<String>,
    /// Additions to the worker's environment.
    pub env: Vec<(OsString, OsString)>,
    /// The text to write to the process's stdin before closing it.
    pub stdin: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

/// Returns a variable that is set and not empty. Windows spells `PATH` as `Path`.
pub(super) fn variable<'a>(env: &'a Env, name: &str) -> Option<&'a OsString> {
    let mut value = env.get(std::ffi::OsStr::new(name));
    if name == "PATH" && value.is_none() {
        value = env.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value);
    }
    value.filter(|value| !value.is_empty())
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an agent cannot be started, or why its leftovers cannot be removed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The agent is not installed, or a file cannot be read or written. This counts as a crash.
    #[error(transparent)]
    Failed(UserError),
    /// The config or the worktree does not allow the turn, so another attempt would not help.
    #[error(transparent)]
    Rejected(#[from] UserError),
}

impl From<Error> for UserError {
    fn from(error: Error) -> Self {
        Self::new(error.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl From<Error> for Ending {
    fn from(error: Error) -> Self {
        match error {
            Error::Rejected(error) => Self::Refused(error.to_string()),
            Error::Failed(error) => Self::Crashed(error.to_string()),
        }
    }
}
