//! Takes a worktree back to a checkpoint, or brings a run's result into another checkout.

use super::snapshots::Snapshots;
use super::{Checkpoints, Files, Result, Workspace};
use crate::git::{TreeChange, TreeId};
use crate::util::blocking::lock;
use crate::util::error::UserError;

/// How [`Checkpoints::apply`] ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Applied {
    /// The trees are equal if the checkout already had all changes.
    Done { before: TreeId, after: TreeId },
    /// These files conflict, and nothing was changed.
    Conflict(Vec<String>),
}

impl Checkpoints {
    /// Returns the present tree, with any ignored file that restoring `tree` would overwrite.
    pub(crate) fn tree_before_restoring(&self, tree: &TreeId) -> Result<TreeId> {
        let _main = self.lock_main()?;
        self.keep(self.new_snapshots(self.workspace.root())?.take_before_switch_to(tree)?)
    }

    /// Restores the worktree's files and the artifacts. The branch and the index do not change.
    /// Take a checkpoint first, because only the artifacts that it has stored are removed.
    pub fn restore(&self, tree: Option<&TreeId>, artifacts: &Files) -> Result<()> {
        if let Some(tree) = tree {
            let _main = self.lock_main()?;
            let mut snapshots = self.new_snapshots(self.workspace.root())?;
            let present = snapshots.take_before_switch_to(tree)?;
            self.switch(&self.switch_file(), &mut snapshots, &present, tree, None)?;
            self.put_back_ignored(&mut snapshots, &present, tree)?;
        }
        lock(&self.artifacts).restore(artifacts)
    }

    /// Merges the change from `base` to `result` into the files of `checkout`.
    pub fn apply(&self, checkout: &Workspace, base: &TreeId, result: &TreeId) -> Result<Applied> {
        let intent_file = self.run.path.join("apply.json");
        self.undo_unfinished_switch(&intent_file).map_err(UserError::after_changes)?;
        let mut snapshots = self.new_snapshots(checkout.root())?;
        let before = snapshots.take_before_switch_to(result)?;
        let merged = self.merge_trees(base, &before, result)?;
        if !merged.is_clean {
            return Ok(Applied::Conflict(merged.conflicts()));
        }
        let switched = self.switch(&intent_file, &mut snapshots, &before, &merged.tree, None);
        switched.map_err(UserError::after_changes)?;
        Ok(Applied::Done { before, after: merged.tree })
    }

    /// Puts back the files that the switch has removed and that are ignored after it. A file such as
    /// `.env` is missing from the old tree only because it was ignored at that time.
    fn put_back_ignored(&self, main: &mut Snapshots, from: &TreeId, to: &TreeId) -> Result<()> {
        let mut changes = main.git.changes(from, to)?;
        if !changes.iter().any(|change| change.raw_path.ends_with(b".gitignore")) {
            return Ok(());
        }
        changes.retain(|change| change.new.is_none());
        let removed: Vec<&[u8]> = changes.iter().map(|change| &change.raw_path[..]).collect();
        let ignored = main.git.ignored_among(&removed)?;
        changes.retain(|change| ignored.contains(&change.raw_path));
        let undo = changes.iter().map(TreeChange::undo).collect();
        main.switch_files(to, &main.git.edit(to, undo, &self.run.path)?)
    }
}
