//! The messages between a coordinator and a launcher. The two may be of different versions, so the
//! serialised names are fixed.
//!
//! The launcher sends `Hello`, gets `Prepare`, locks the turn's folder and sends `Ready`. Only `Go`
//! starts the worker. So whenever the coordinator dies, a launcher that may start a worker already
//! holds the folder's lock, and the next coordinator cannot start a second worker.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::agents::Request;
use crate::model::{Ending, Usage};

/// The first message to a coordinator.
#[derive(Serialize, Deserialize)]
pub(super) enum Hello {
    Launcher {
        ticket: String,
    },
    /// A person's command from another terminal.
    Caller,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Instruction {
    #[serde(rename = "Job")]
    Prepare(Box<WorkerSpec>),
    Go,
    Stop,
}

#[derive(Serialize, Deserialize)]
pub(super) enum LauncherMessage {
    Ready,
    /// The folder could not be locked, for this reason.
    Unable(String),
    Progress(TurnProgress),
    Done(TurnResult),
}

/// One turn of one worker. It has no `Debug`, because `env` holds the user's secrets.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct WorkerSpec {
    pub task: Task,
    pub cwd: PathBuf,
    /// These variables override the launcher's own.
    pub env: Vec<(OsString, OsString)>,
    /// This folder goes first on `PATH`.
    pub bin: PathBuf,
    pub folder: PathBuf,
    /// A shared lock on this file, held while the worker lives, keeps other runs out of the worktree.
    pub worktree_lock: PathBuf,
    /// When to stop the worker; `None` leaves it running.
    pub cap_ms: Option<u64>,
    pub screen: Screen,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Task {
    Agent(Box<Request>),
    Argv(Vec<String>),
    Shell(String),
}

/// The terminal that a launcher is in.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Screen {
    None,
    /// The user's own terminal, for an interview.
    User,
    /// A tab in Orca, which ends when the launcher does.
    Tab,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TurnProgress {
    /// Bytes of output so far.
    pub output: u64,
    pub activity: String,
    pub usage: Option<Usage>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TurnResult {
    pub ending: Ending,
    pub usage: Option<Usage>,
    pub session: Option<String>,
    /// The last line of the worker's output.
    pub last_line: String,
}

impl From<Ending> for TurnResult {
    fn from(ending: Ending) -> Self {
        Self { ending, usage: None, session: None, last_line: String::new() }
    }
}
