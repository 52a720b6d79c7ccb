//! Takes a worktree's files from one tree to another, wholly or not at all.
//!
//! The intent is written first. While that file exists the switch has not happened, and whoever
//! comes next takes back the part that did.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::checkpoints::Checkpoints;
use super::diff::{Change, changes};
use super::disk;
use super::error::Result;
use super::snapshot::Snapshots;
use crate::git::Git;

#[derive(Serialize, Deserialize)]
struct Switch {
    worktree: PathBuf,
    from: String,
    to: String,
}

/// The intent's file. It also holds what is true once the switch is done, so that one rename
/// ends the intent and records the result.
#[derive(Serialize, Deserialize)]
struct Intent<T> {
    switch: Switch,
    #[serde(flatten)]
    result: T,
}

#[derive(Serialize, Deserialize)]
struct Nothing {}

impl Checkpoints {
    /// The intent of a switch in the run's own worktrees.
    pub(super) fn switch_file(&self) -> PathBuf {
        self.run.path.join("switch.json")
    }

    /// Switches from `from`, the last snapshot. The caller removes or renames `intent` to finish.
    pub(super) fn switch_for(
        &self,
        intent: &Path,
        snapshots: &mut Snapshots,
        (from, to): (&str, &str),
        result: &impl Serialize,
    ) -> Result<()> {
        let (from, to) = (self.keep(from.to_owned())?, self.keep(to.to_owned())?);
        let switch = Switch { worktree: snapshots.git.dir().to_owned(), from, to };
        let written = Intent { switch, result };
        disk::write_json(intent, &written)?;
        let done = snapshots.check_out(&written.switch.from, &written.switch.to);
        // If the way back fails too, the intent stays for the next try.
        done.inspect_err(|_| drop(self.recover(intent)))
    }

    /// A switch with nothing to record.
    pub(super) fn switch(
        &self,
        intent: &Path,
        snapshots: &mut Snapshots,
        trees: (&str, &str),
    ) -> Result<()> {
        self.switch_for(intent, snapshots, trees, &Nothing {})?;
        disk::remove(intent)
    }

    /// Takes back a switch that did not finish. A file that somebody edited since stays.
    pub(super) fn recover(&self, intent: &Path) -> Result<()> {
        let Some(Intent { switch, result: Nothing {} }) = disk::read_json(intent)? else {
            return Ok(());
        };
        if switch.worktree.is_dir() {
            let mut snapshots = self.fresh_snapshots(&switch.worktree)?;
            let present = self.keep(snapshots.take_facing(&switch.to, &[])?)?;
            let git = &snapshots.git;
            let planned = changes(git, &switch.from, &switch.to)?;
            let planned: HashMap<_, _> = planned.iter().map(|plan| (&plan.path, plan)).collect();
            let ours = |found: &&Change| {
                planned.get(&found.path).is_some_and(|plan| {
                    found.new.is_none() || found.new == plan.new || is_torn(git, plan)
                })
            };
            let found = changes(git, &switch.from, &present)?;
            let undo: Vec<u8> = found.iter().filter(ours).flat_map(Change::undo).collect();
            let before = snapshots.edited(&present, &undo)?;
            snapshots.check_out(&present, &before)?;
        }
        disk::remove(intent)
    }
}

/// Whether the file on disk is only the beginning of a version that git was writing.
fn is_torn(git: &Git, plan: &Change) -> bool {
    let Ok(found) = fs::read(git.dir().join(plan.name())) else { return false };
    let path = format!("--path={}", plan.name());
    [&plan.old, &plan.new].into_iter().flatten().any(|entry| {
        let whole = git.bytes(&["cat-file", "--filters", &path, &entry.id]);
        whole.is_ok_and(|whole| whole.starts_with(&found))
    })
}
