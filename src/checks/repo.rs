//! The checkout as the checks see it: its trees, and how they differ.

use std::path::{Path, PathBuf};

use super::markdown::inline;
use super::{CheckError, Result, cannot_run};
use crate::git::{CommitId, Git, TreeChange, TreeId};
use crate::platform;
use crate::workspace::{Checkpoints, RunDir, Workspace};

pub(crate) struct Repo {
    pub root: PathBuf,
    pub workspace: Workspace,
    pub git: Git,
    checkpoints: Checkpoints,
}

impl Repo {
    /// `scratch` is a private folder for temporary files.
    pub(crate) fn open(workspace: Workspace, scratch: &Path) -> Result<Self> {
        let scratch = RunDir { id: "checks".into(), path: scratch.to_owned() };
        Ok(Self {
            root: workspace.root().to_owned(),
            git: workspace.git().without_password_prompt(),
            checkpoints: Checkpoints::open(&workspace, &scratch, [])?,
            workspace,
        })
    }

    /// Returns the checkout as it is at this moment, without artifacts and ignored files.
    pub(crate) fn present_tree(&self) -> Result<TreeId> {
        Ok(self.checkpoints.present_tree(None)?)
    }

    pub(crate) fn tree_of(&self, revision: &str) -> Result<TreeId> {
        self.git.tree_of(revision).map_err(|_| unknown_revision(revision))
    }

    pub(crate) fn commit_of(&self, revision: &str) -> Result<CommitId> {
        self.git.commit_of(revision).map_err(|_| unknown_revision(revision))
    }

    pub(crate) fn changed_paths(&self, before: &TreeId, after: &TreeId) -> Result<Vec<String>> {
        Ok(self.git.changes(before, after)?.iter().map(TreeChange::path).collect())
    }

    /// Returns the text of a file in `tree`, which is empty if the tree has no such file.
    pub(crate) fn text_of(&self, tree: &TreeId, path: &str) -> String {
        self.git.file_text(tree, path).unwrap_or_default()
    }
}

fn unknown_revision(revision: &str) -> CheckError {
    cannot_run(format!("{} is no commit of this repository", inline(revision)))
}

/// Returns a phrase such as "`a.rs` was added".
pub(crate) fn describe(change: &TreeChange) -> String {
    let verb = match (&change.old, &change.new) {
        (None, _) => "added",
        (_, None) => "deleted",
        _ => "changed",
    };
    format!("{} was {verb}", inline(&change.path()))
}

/// Returns a sentence that says how to make the file as it is in `tree` again.
pub(crate) fn how_to_undo(change: &TreeChange, tree: &TreeId) -> String {
    if change.old.is_none() {
        return "Delete it.".into();
    }
    let source = format!("--source={}", tree.short());
    let restore = platform::command_line(["git", "restore", &source, "--", &change.path()]);
    format!("Put it back with {}.", inline(&restore))
}
