//! What a coordinator and a launcher say to each other.
//!
//! The launcher says `Hello`, gets a `WorkerSpec`, takes the job's folder and says `Ready`. Only `Go`
//! starts the worker. So whenever the coordinator dies, a worker that might start holds its
//! folder's lock already, and the next coordinator cannot start a second one.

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
    WorkerSpec(Box<WorkerSpec>),
    Go,
    Stop,
}

#[derive(Serialize, Deserialize)]
pub(super) enum News {
    Ready,
    /// The folder could not be taken, for this reason.
    Unable(String),
    Progress(Progress),
    Done(TurnResult),
}

/// One turn of one worker. It has no `Debug`, because `env` holds the user's secrets.
#[derive(Clone, Serialize, Deserialize)]
pub struct WorkerSpec {
    pub task: Task,
    pub cwd: PathBuf,
    /// Laid over the launcher's own environment.
    pub env: Vec<(OsString, OsString)>,
    /// Goes first on `PATH`.
    pub bin: PathBuf,
    pub folder: PathBuf,
    /// Held shared while the worker lives, which keeps other runs out of the worktree.
    pub worktree_lock: PathBuf,
    /// When to stop the worker; `None` leaves it running.
    pub cap_ms: Option<u64>,
    pub screen: Screen,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Task {
    Agent(Box<Request>),
    Argv(Vec<String>),
    Shell(String),
}

/// The terminal that a launcher is in.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Screen {
    None,
    /// The user's own, lent for an interview.
    User,
    /// A tab in Orca, which ends when the launcher does.
    Tab,
}

/// A sign of life.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Bytes of output so far.
    pub output: u64,
    pub activity: String,
    pub usage: Option<Usage>,
}

/// What a launcher leaves behind.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TurnResult {
    pub ending: Ending,
    pub usage: Option<Usage>,
    pub session: Option<String>,
    /// The last line of its output.
    pub last_line: String,
}

impl From<Ending> for TurnResult {
    fn from(ending: Ending) -> Self {
        Self { ending, usage: None, session: None, last_line: String::new() }
    }
}
