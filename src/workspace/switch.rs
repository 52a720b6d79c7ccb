//! Changes a worktree's files from one tree to another, completely or not at all.
//!
//! An intent file is written first. While that file exists, the switch counts as not done, and the
//! next user of the worktree takes back the part that was done.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::snapshots::Snapshots;
use super::worker_worktrees::WorktreeRecord;
use super::{Checkpoints, Result, disk};
use crate::git::{Git, TreeChange, TreeId};
use crate::util::error::OkOrLog;
use crate::util::files;

#[derive(Serialize, Deserialize)]
struct Switch {
    worktree: PathBuf,
    from: TreeId,
    to: TreeId,
}

/// The content of an intent file. `record` is what is true after a merge, so that one rename of the
/// file both ends the intent and records the result.
#[derive(Serialize, Deserialize)]
struct Intent {
    switch: Switch,
    #[serde(flatten)]
    record: Option<WorktreeRecord>,
}

impl Checkpoints {
    /// Returns the intent file for the run's worktree and its worker worktrees.
    pub(super) fn switch_file(&self) -> PathBuf {
        self.run.path.join("switch.json")
    }

    /// Switches from `from`, which is the last snapshot, and stores `record` in the same step.
    pub(super) fn switch(
        &self,
        intent_file: &Path,
        snapshots: &mut Snapshots,
        from: &TreeId,
        to: &TreeId,
        record: Option<&WorktreeRecord>,
    ) -> Result<()> {
        let (from, to) = (self.keep(from.clone())?, self.keep(to.clone())?);
        let switch = Switch { worktree: snapshots.git.dir().to_owned(), from, to };
        let intent = Intent { switch, record: record.cloned() };
        disk::write_durable_json(intent_file, &intent)?;
        if let Err(error) = snapshots.switch_files(&intent.switch.from, &intent.switch.to) {
            // If this fails too, the intent file stays for the next user of the worktree.
            self.undo_unfinished_switch(intent_file).ok_or_log();
            return Err(error);
        }
        match record {
            Some(record) => disk::rename(intent_file, &self.record_file(&record.worktree.path))?,
            None => disk::remove(intent_file)?,
        }
        // An intent file that came back after a power cut would undo the finished switch.
        Ok(files::sync_folder(&self.run.path)?)
    }

    /// Takes back a switch that did not finish. A file that somebody has edited since then stays.
    pub(super) fn undo_unfinished_switch(&self, intent_file: &Path) -> Result<()> {
        let Some(Intent { switch, .. }) = disk::read_json(intent_file)? else { return Ok(()) };
        if switch.worktree.is_dir() {
            let mut snapshots = self.new_snapshots(&switch.worktree)?;
            let present = self.keep(snapshots.take_before_switch_to(&switch.to)?)?;
            let git = &snapshots.git;
            let planned = git.changes(&switch.from, &switch.to)?;
            let planned: HashMap<_, _> = planned.iter().map(|p| (&p.raw_path, p)).collect();
            let is_from_switch = |found: &&TreeChange| {
                planned.get(&found.raw_path).is_some_and(|plan| {
                    found.new.is_none() || found.new == plan.new || is_half_written(git, plan)
                })
            };
            let found = git.changes(&switch.from, &present)?;
            let undo = found.iter().filter(is_from_switch).map(TreeChange::undo);
            let before = git.edit(&present, undo.collect(), &self.run.path)?;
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
