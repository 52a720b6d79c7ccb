//! The requests to a remote server, and its reports.

use serde::{Deserialize, Serialize};

use super::encryption::PublicKey;
use super::frame::TerminalFrame;
use crate::batch::job::{JobRequest, Pipeline, Progress};

/// Must be raised for any change to these types, or to the types in them, that an older version
/// would misread.
pub const PROTOCOL: u32 = 1;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Asks whether runs of these pipelines could start from this commit.
    Check {
        commit: String,
        pipelines: Vec<Pipeline>,
    },
    #[serde(rename = "Order")]
    JobRequest(Box<JobRequest>),
    Stop,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Report {
    /// The first report. Its shape never changes, so that any version can read it.
    Ready {
        protocol: u32,
        version: String,
        /// Requests are encrypted for this key.
        key: PublicKey,
    },
    Working(Progress),
    /// The problems that the check found.
    Checked(Vec<String>),
    Over(Progress),
}

impl TerminalFrame for Request {
    const MARK: &str = "#?";
}

impl TerminalFrame for Report {
    const MARK: &str = "#=";
}
