//! Takes a worktree back to a checkpoint, or brings a run's result into another checkout.

use super::artifacts::Files;
use super::checkpoints::Checkpoints;
use super::diff::{Change, changes};
use super::disk::guard;
use super::error::Result;
use super::layout::Workspace;
use super::snapshot::Snapshots;
use crate::git;
use crate::git::TreeId;

/// How [`Checkpoints::apply`] ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Applied {
    /// The checkout went from the first tree to the second. They are equal if it had it all.
    Done { before: String, after: String },
    /// Nothing was changed.
    Conflict(Vec<String>),
}

impl Checkpoints {
    /// The present tree, with any ignored file that restoring `tree` would overwrite.
    pub fn tree_before_restoring(&self, tree: &str) -> Result<TreeId> {
        let _main = self.main()?;
        self.keep(self.fresh_snapshots(self.workspace.root())?.take_facing(tree, &[])?)
            .map(TreeId::new)
    }

    /// Makes the worktree's files those of `tree`, and the artifacts those given. The branch and
    /// the index stay. Take a checkpoint first: only what it recorded is removed.
    pub fn restore(&self, tree: Option<&str>, artifacts: &Files) -> Result<()> {
        if let Some(tree) = tree {
            let _main = self.main()?;
            let mut here = self.fresh_snapshots(self.workspace.root())?;
            let present = here.take_facing(tree, &[])?;
            self.switch(&self.switch_file(), &mut here, (&present, tree))?;
            put_back_ignored(&mut here, &present, tree)?;
        }
        guard(&self.artifacts).restore(artifacts)
    }

    /// Merges the change from tree `base` to tree `result` into the files of `checkout`.
    pub fn apply(&self, checkout: &Workspace, base: &str, result: &str) -> Result<Applied> {
        let intent = self.run.path.join("apply.json");
        self.recover(&intent)?;
        let mut there = self.fresh_snapshots(checkout.root())?;
        let before = there.take_facing(result, &[])?;
        let merged = self.merge_trees(base, &before, result)?;
        if !merged.is_clean {
            return Ok(Applied::Conflict(merged.conflicts()));
        }
        self.switch(&intent, &mut there, (&before, &merged.tree))?;
        Ok(Applied::Done { before, after: merged.tree })
    }
}

/// A file such as `.env` is missing from an old tree because it was ignored then, not because it
/// was not there. If the rules have changed since, restoring that tree has just removed it.
fn put_back_ignored(here: &mut Snapshots, from: &str, to: &str) -> Result<()> {
    let all = changes(&here.git, from, to)?;
    if !all.iter().any(|change| change.path.ends_with(b".gitignore")) {
        return Ok(());
    }
    let removed = || all.iter().filter(|change| change.new.is_none());
    let paths: Vec<u8> = removed().flat_map(|change| [&change.path[..], b"\0"].concat()).collect();
    let output = here.git.output_with(&["check-ignore", "-z", "--stdin"], &paths)?;
    let ignored: std::collections::HashSet<_> = git::fields(&output.stdout).collect();
    let kept = removed().filter(|change| ignored.contains(&change.path[..]));
    let with_ignored = here.edited(to, &kept.flat_map(Change::undo).collect::<Vec<_>>())?;
    here.check_out(to, &with_ignored)
}
