//! What is known of a worker's turn: how it ended, what it left on disk and what it spent.

use serde::{Deserialize, Serialize};

use super::Checkpoint;

/// A judgement as an artifact states it.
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
    /// Its last explicit verdict.
    pub verdict: Option<Verdict>,
    /// Its last words are a FAIL.
    pub ends_in_fail: bool,
    /// It seems to judge, and yet gives no verdict that can be read.
    pub unclear: bool,
    /// The number on its last `PICK:` line.
    pub pick: Option<u32>,
}

/// The state of the disk after a turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    pub artifact: Option<Artifact>,
    pub after: Checkpoint,
    /// For a read-only step: files that were there when it began, and that changed or went.
    pub altered: Vec<String>,
    /// For a read-only step: files that it added.
    pub added: Vec<String>,
    /// For a command that failed, or is one of our checks: the last line of its output.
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
