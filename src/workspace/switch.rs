//! Changes a worktree's files from one tree to another, completely or not at all.
//!
//! An intent file is written first. While that file exists, the switch counts as not done, and the
//! next user of the worktree takes back the part that was done.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::snapshots::Snapshots;
use super::{Checkpoints, Result, disk};
use crate::git::{Git, TreeChange, TreeId};
use crate::util::error::OkOrLog;

#[derive(Serialize, Deserialize)]
struct Switch {
    worktree: PathBuf,
    from: TreeId,
    to: TreeId,
}

/// The content of an intent file. `result` is what is true after the switch, so that one rename of
/// the file both ends the intent and records the result.
#[derive(Serialize, Deserialize)]
struct Intent<T> {
    switch: Switch,
    #[serde(flatten)]
    result: T,
}

#[derive(Serialize, Deserialize)]
struct NoResult {}

impl Checkpoints {
    /// Returns the intent file for the run's worktree and its worker worktrees.
    pub(super) fn switch_file(&self) -> PathBuf {
        self.run.path.join("switch.json")
    }

    /// Switches from `from`, which is the last snapshot. The caller finishes the switch by removing
    /// or renaming `intent_file`.
    pub(super) fn begin_switch(
        &self,
        intent_file: &Path,
        snapshots: &mut Snapshots,
        from: &TreeId,
        to: &TreeId,
        result: &impl Serialize,
    ) -> Result<()> {
        let worktree = snapshots.git.dir().to_owned();
        let switch =
            Switch { worktree, from: self.keep(from.clone())?, to: self.keep(to.clone())? };
        disk::write_durable_json(intent_file, &Intent { switch, result })?;
        let switched = snapshots.switch_files(from, to);
        if switched.is_err() {
            // If this fails too, the intent file stays for the next user of the worktree.
            self.undo_unfinished_switch(intent_file).ok_or_log();
        }
        switched
    }

    /// Performs a whole switch that has no result to record.
    pub(super) fn switch(
        &self,
        intent_file: &Path,
        snapshots: &mut Snapshots,
        from: &TreeId,
        to: &TreeId,
    ) -> Result<()> {
        self.begin_switch(intent_file, snapshots, from, to, &NoResult {})?;
        Ok(disk::remove(intent_file)?)
    }

    /// Takes back a switch that did not finish. A file that somebody has edited since then stays.
    pub(super) fn undo_unfinished_switch(&self, intent_file: &Path) -> Result<()> {
        let Some(Intent { switch, result: NoResult {} }) = disk::read_json(intent_file)? else {
            return Ok(());
        };
        if switch.worktree.is_dir() {
            let mut snapshots = self.new_snapshots(&switch.worktree)?;
            let present = self.keep(snapshots.take_before_switch_to(&switch.to)?)?;
            let git = &snapshots.git;
            let planned = git.changes(&switch.from, &switch.to)?;
            let planned: HashMap<_, _> =
                planned.iter().map(|plan| (&plan.raw_path, plan)).collect();
            let is_from_switch = |found: &&TreeChange| {
                planned.get(&found.raw_path).is_some_and(|plan| {
                    found.new.is_none() || found.new == plan.new || is_half_written(git, plan)
                })
            };
            let found = git.changes(&switch.from, &present)?;
            let undo = found.iter().filter(is_from_switch).map(TreeChange::undo);
            let before = git.edit_tree(&present, undo)?;
            snapshots.switch_files(&present, &before)?;
        }
        Ok(disk::remove(intent_file)?)
    }
}

/// Returns whether the file on disk is the beginning of a version that git was writing.
fn is_half_written(git: &Git, plan: &TreeChange) -> bool {
    let Ok(found) = std::fs::read(git.dir().join(plan.path())) else { return false };
    [&plan.old, &plan.new].into_iter().flatten().any(|entry| {
        git.checked_out_content(entry, &plan.path()).is_ok_and(|whole| whole.starts_with(&found))
    })
}
