//! What is said to an envoy, and what it answers.

use serde::{Deserialize, Serialize};

use super::frame::TerminalFrame;
use super::seal::PublicKey;
use crate::batch::job::{JobRequest, Pipeline, Progress};

/// It goes up with any change to these types, or to those in them, that an older side would misread.
pub const PROTOCOL: u32 = 1;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Whether runs of these could start from this commit.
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
    /// The first word, whose shape never changes.
    Ready {
        protocol: u32,
        version: String,
        /// Requests are sealed for it.
        key: PublicKey,
    },
    Working(Progress),
    /// What stands in the way.
    Checked(Vec<String>),
    Over(Progress),
}

impl TerminalFrame for Request {
    const MARK: &str = "#?";
}

impl TerminalFrame for Report {
    const MARK: &str = "#=";
}
