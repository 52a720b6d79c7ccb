//! Deletes old runs, when the user asks.

use std::collections::HashSet;

use super::disk;
use super::error::Result;
use super::kit::KitRun;
use super::layout::Workspace;
use super::refs::NAMESPACE;
use super::runs::{CURRENT, RunDir};
use super::worker_worktrees::has_sides;
use crate::git::Git;

impl Workspace {
    /// Why `run` must not be pruned, if there is a reason.
    pub fn in_use(&self, run: &RunDir) -> Result<Option<&'static str>> {
        let Ok(worktree) = run.worktree() else { return Ok(None) };
        let current = self.run_named_in(&self.private_dir_of(&worktree).join(CURRENT));
        Ok(if self.coordinator_alive(run) || self.workers_alive(run) {
            Some("it is running")
        } else if current.as_ref() == Some(run) && worktree.is_dir() {
            Some("it is the current run of its worktree")
        } else if has_sides(run)? {
            Some("a worktree of one of its workers is still there")
        } else {
            None
        })
    }

    /// Deletes the journals, logs, checkpoints and archives of those `runs` that are not in use,
    /// and gives them. Worktrees and branches stay.
    pub fn prune<'a>(&self, runs: &'a [RunDir]) -> Result<Vec<&'a RunDir>> {
        let mut pruned = Vec::new();
        for run in runs {
            if self.in_use(run)?.is_none() {
                pruned.push(run);
            }
        }
        // The run's folder goes last, so that pruning again finishes what a crash left.
        self.delete_refs(&pruned.iter().map(|run| run.id.as_str()).collect())?;
        for run in &pruned {
            if let Ok(place) = run.place() {
                let history = place.worktree.join(&place.artifacts_dir).join("runs");
                disk::remove(&history.join(&run.id))?;
                disk::remove(&self.private_dir_of(&place.worktree).join("history").join(&run.id))?;
            }
            disk::remove(&run.path)?;
        }
        Ok(pruned)
    }

    /// Deletes an archived run of the kit.
    pub fn prune_kit(&self, run: &KitRun) -> Result<()> {
        let Some(id) = &run.id else { return Ok(()) };
        disk::remove(&self.backup_path().join(id))?;
        disk::remove(&run.path)
    }

    fn delete_refs(&self, runs: &HashSet<&str>) -> Result<()> {
        if !self.is_git() || runs.is_empty() {
            return Ok(());
        }
        let git = Git::bookkeeping(self.root());
        let all = git.run(&["for-each-ref", "--format=%(refname)", NAMESPACE])?;
        let of_runs = |name: &&str| name.split('/').nth(2).is_some_and(|id| runs.contains(id));
        let script: String = all.lines().filter(of_runs).map(|r| format!("delete {r}\n")).collect();
        Ok(git.feed(&["update-ref", "--stdin"], script.as_bytes()).map(drop)?)
    }
}
