//! What a job is asked to do. A request is stored on the disk, and is sent to remote machines.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::engine::status::RunStatus;
use crate::git::CommitId;
use crate::journal::RuntimeKind;
use crate::model::plan::Overrides;
use crate::util::error::UserError;
use crate::workspace;

/// The name of a job's folder, worktree and branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct JobId(String);

impl JobId {
    pub(crate) fn new(objective: &str) -> Self {
        let name = workspace::run_name(objective, chrono::Local::now());
        Self(format!("{name}-{}", &uuid::Uuid::new_v4().to_string()[..6]))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for JobId {
    type Err = UserError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if !is_plain || !name.starts_with("flow-") {
            return Err(UserError::new("this is not the name of a job"));
        }
        Ok(Self(name.into()))
    }
}

impl TryFrom<String> for JobId {
    type Error = UserError;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        name.parse()
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct JobRequest {
    pub id: JobId,
    #[serde(rename = "revive")]
    pub resume_policy: ResumePolicy,
    /// `None` if the run is known to exist.
    pub start: Option<JobStart>,
}

/// Which stopped runs are resumed. Each level includes the levels before it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(crate) enum ResumePolicy {
    Crashed,
    Unfinished,
    Failed,
}

impl ResumePolicy {
    pub(crate) fn covers(self, status: RunStatus) -> bool {
        match status {
            RunStatus::Succeeded => false,
            RunStatus::Failed | RunStatus::Unknown => self == Self::Failed,
            RunStatus::Running | RunStatus::Abandoned => true,
            _ => self >= Self::Unfinished,
        }
    }
}

/// How a job's run starts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct JobStart {
    pub objective: String,
    pub commit: CommitId,
    /// Jobs on the same machine. If there are any, the run starts from their results, not `commit`.
    pub after: Vec<JobId>,
    pub pipeline: JobPipeline,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct JobPipeline {
    /// `--config` as typed.
    pub config: Option<String>,
    /// The config's text. If it is present, `config` is not used.
    #[serde(rename = "carried")]
    pub packed_config: Option<PackedConfig>,
    pub overrides: Overrides,
    /// `None` takes Orca if it is found.
    pub runtime: Option<RuntimeKind>,
}

/// A config for a remote machine, whose checkout may lack the file or hold another version of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PackedConfig {
    pub name: String,
    pub text: String,
    /// The folder that the command was typed in, as the parts of its path inside the checkout.
    pub folder: Vec<String>,
}
