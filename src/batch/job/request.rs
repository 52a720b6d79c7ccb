//! What an attendant is asked to do. It is also what travels to another machine.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::engine::status::RunStatus;
use crate::journal::RuntimeKind;
use crate::model::plan::Overrides;
use crate::workspace;

/// The name of an errand's desk, worktree and branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct JobId(String);

impl JobId {
    pub fn new(objective: &str) -> Self {
        let name = workspace::run_name(objective, chrono::Local::now());
        Self(format!("{name}-{}", &uuid::Uuid::new_v4().to_string()[..6]))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for JobId {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let is_ours = is_plain && name.starts_with("flow-");
        is_ours.then(|| Self(name.into())).ok_or("this is not the name of an errand")
    }
}

impl TryFrom<String> for JobId {
    type Error = &'static str;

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
pub struct JobRequest {
    pub id: JobId,
    pub revive: Revive,
    /// `None` if the run is known to exist.
    pub start: Option<Start>,
}

/// Which runs that have come to a stop are resumed. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Revive {
    Crashed,
    Unfinished,
    Failed,
}

impl Revive {
    pub fn covers(self, standing: RunStatus) -> bool {
        match standing {
            RunStatus::Succeeded => false,
            RunStatus::Failed | RunStatus::Unknown => self == Self::Failed,
            RunStatus::Running | RunStatus::Abandoned => true,
            _ => self >= Self::Unfinished,
        }
    }
}

/// How the run begins.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    pub objective: String,
    pub commit: String,
    /// Errands of the same machine, whose results take the place of `commit`.
    pub after: Vec<JobId>,
    pub pipeline: Pipeline,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pipeline {
    /// `--config` as typed.
    pub config: Option<String>,
    /// The config itself, which then takes the place of its name.
    pub carried: Option<Carried>,
    pub overrides: Overrides,
    /// `None`: Orca if it is found.
    pub runtime: Option<RuntimeKind>,
}

/// A config on its way to another machine, whose checkout may lack it or hold another version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Carried {
    pub name: String,
    pub text: String,
    /// Where the command was typed, as the folders from the top of the checkout down.
    pub folder: Vec<String>,
}
