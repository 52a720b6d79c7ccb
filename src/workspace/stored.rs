//! The types of this module that the journal stores. They are part of its format.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::git::{CommitId, TreeId};

/// A moment that `diff` and `rewind` can go back to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    /// The git tree of the worker's folder; `None` outside git.
    pub tree: Option<TreeId>,
    /// The commit that was checked out.
    pub head: Option<CommitId>,
    /// How the artifacts folder differs from the run's previous checkpoint.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<ArtifactChange>,
}

/// One file of the artifacts folder that was added, changed or deleted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArtifactChange {
    /// Relative to the folder, with `/` separators.
    pub path: String,
    /// The digest of the stored content; `None` if the file was deleted.
    pub digest: Option<String>,
}

/// The worktree of one item or candidate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkerWorktree {
    pub path: PathBuf,
    /// The tree that the worktree started from, which is the base of its merge.
    pub base: TreeId,
}
