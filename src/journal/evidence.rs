//! What a worker's turn left on the disk.

use serde::{Deserialize, Serialize};

use super::Checkpoint;

/// PASS or FAIL, as an artifact states it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Fail,
}

/// An artifact that was written during the attempt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Artifact {
    pub bytes: u64,
    pub digest: String,
    /// The artifact's last explicit verdict.
    pub verdict: Option<Verdict>,
    /// The artifact's last words are a FAIL.
    pub ends_in_fail: bool,
    /// The artifact seems to judge, but no verdict can be read from it.
    pub unclear: bool,
    /// The number on the artifact's last `PICK:` line.
    pub pick: Option<u32>,
}

/// The state of the disk after a turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    pub artifact: Option<Artifact>,
    pub after: Checkpoint,
    /// For a read-only step: the existing files that the step changed or deleted.
    pub altered: Vec<String>,
    /// For a read-only step: the files that the step added.
    pub added: Vec<String>,
    /// For a command that failed, or that is one of orca-flow's checks: the last line of its output.
    pub last_line: String,
}

/// One entry of a `forEach` checklist.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// The item as written, with its indented details.
    pub text: String,
    /// The numbers, from 1, of the items that must be merged first. There is no cycle.
    #[serde(default)]
    pub needs: Vec<u32>,
}
