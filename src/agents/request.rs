//! What a turn is asked to do, and the process that does it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::plan::{AgentChoice, McpServer, Permissions, Skill};

/// A worker's whole environment.
pub type Env = BTreeMap<OsString, OsString>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Headless,
    Interactive,
}

/// One prompt for one agent. Every path is absolute.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub choice: AgentChoice,
    pub mode: Mode,
    /// `None`: the default of the mode.
    pub permissions: Option<Permissions>,
    /// Nobody is expected to answer the agent's own prompts.
    pub unattended: bool,
    pub prompt: String,
    pub cwd: PathBuf,
    /// Writable at every permission level. It may lie outside `cwd`.
    pub artifacts: PathBuf,
    /// What a commit writes to: the common git folder and the worktree's own.
    pub git_dirs: Vec<PathBuf>,
    /// A private folder of this launch, outside the tree.
    pub scratch: PathBuf,
    /// The worktree's private folder for the record of files that we added to it.
    pub ledger: PathBuf,
    /// The conversation to continue.
    pub resume: Option<String>,
    pub skills: BTreeMap<String, Skill>,
    pub mcp: BTreeMap<String, McpServer>,
}

impl Request {
    /// The level to grant; `None` leaves the agent to ask the person at its terminal.
    pub(super) fn level(&self) -> Option<Permissions> {
        self.permissions.or(match self.mode {
            Mode::Headless => Some(Permissions::Workspace),
            Mode::Interactive => self.unattended.then_some(Permissions::Full),
        })
    }

    pub(super) fn is_headless(&self) -> bool {
        self.mode == Mode::Headless
    }

    /// Whether a person would answer a permission prompt.
    pub(super) fn is_attended(&self) -> bool {
        !self.is_headless() && !self.unattended
    }
}

/// The process to start in the request's `cwd`. It has no `Debug`, because `env` may hold secrets.
#[derive(Clone, Default)]
pub struct Launch {
    pub program: PathBuf,
    pub args: Vec<String>,
    /// Additions to the worker's environment.
    pub env: Vec<(OsString, OsString)>,
    /// To be written to its stdin, which is then closed.
    pub stdin: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// A variable that is set and not empty. Windows spells `PATH` as `Path`.
pub(super) fn variable<'a>(env: &'a Env, name: &str) -> Option<&'a OsString> {
    let any_case = || env.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, v)| v);
    env.get(std::ffi::OsStr::new(name))
        .or_else(|| (name == "PATH").then(any_case).flatten())
        .filter(|value| !value.is_empty())
}
