//! The requests to a remote server, and its reports.

use serde::{Deserialize, Serialize};

use super::encryption::PublicKey;
use super::frame::TerminalFrame;
use crate::batch::job::{JobPipeline, JobProgress, JobRequest};
use crate::git::CommitId;

/// Must be raised for any change to these types, or to the types in them, that an older version
/// would misread.
pub(crate) const PROTOCOL: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) enum ServerRequest {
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
pub(crate) enum ServerReport {
    /// The first report. Its shape never changes, so that any version can read it.
    Ready {
        protocol: u32,
        version: String,
        /// Requests are encrypted for this key.
        key: PublicKey,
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
