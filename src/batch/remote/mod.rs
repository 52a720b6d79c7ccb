//! Runs jobs on remote machines, through Orca's paired runtimes.
//!
//! Orca offers only a terminal on a remote machine. The remote server, which is the hidden `envoy`
//! command of orca-flow, is started in such a terminal. Requests are typed into the terminal, and
//! reports are read back from it. A run does not depend on its server, so a new server can take
//! over at any time.

mod connection;
mod encryption;
mod follow;
mod frame;
mod machine;
pub(crate) mod server;

pub(crate) use follow::{JobUpdate, check, follow};
pub(crate) use machine::{Machine, RemoteRepo};
use serde::{Deserialize, Serialize};

use self::frame::TerminalFrame;
use super::job::{JobPipeline, JobProgress, JobRequest};
use crate::git::CommitId;
use crate::util::error::UserError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Orca(#[from] crate::orca::Error),
    /// The remote machine is not set up for the job, so a retry cannot succeed.
    #[error(transparent)]
    NotSetUp(#[from] UserError),
    #[error("orca-flow's terminal there was closed, or stopped answering")]
    Disconnected,
    #[error("the request cannot be encrypted: {0}")]
    Encryption(#[from] rustls::Error),
}

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

/// Must be raised for any change to the requests or reports that an older version would misread.
const PROTOCOL: u32 = 1;

#[derive(Serialize, Deserialize)]
enum ServerRequest {
    /// Asks whether runs of these pipelines could start from this commit.
    Check {
        commit: CommitId,
        pipelines: Vec<JobPipeline>,
    },
    #[serde(rename = "Order")]
    Job(Box<JobRequest>),
    Stop,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum ServerReport {
    /// The first report. Its shape never changes, so that any version can read it.
    Ready {
        protocol: u32,
        version: String,
        /// Requests are encrypted for this key.
        key: encryption::PublicKey,
    },
    Working(JobProgress),
    /// The problems that the check found.
    Checked(Vec<String>),
    Over(JobProgress),
}

impl TerminalFrame for ServerRequest {
    const MARK: &str = "#?";
}

impl TerminalFrame for ServerReport {
    const MARK: &str = "#=";
}
