//! Deletes old runs, when the user asks.

use std::collections::HashSet;

use super::history::BACKUPS;
use super::refs::NAMESPACE;
use super::worker_worktrees::has_worker_worktrees;
use super::{Result, RunDir, Workspace, disk};
use crate::git::Git;

impl Workspace {
    /// Returns why `run` must not be pruned, if there is a reason.
    pub(crate) fn in_use(&self, run: &RunDir) -> Result<Option<&'static str>> {
        let Ok(worktree) = run.worktree() else { return Ok(None) };
        let current = self.current_run_in(&worktree);
        Ok(if self.is_active(run) {
            Some("it is running")
        } else if current.as_ref() == Some(run) && worktree.is_dir() {
            Some("it is the current run of its worktree")
        } else if has_worker_worktrees(run)? {
            Some("a worktree of one of its workers is still there")
        } else {
            None
        })
    }

    /// Deletes the journals, logs, checkpoints and archives of those `runs` that are not in use,
    /// and returns those runs. Worktrees and branches stay.
    pub(crate) fn prune<'a>(&self, runs: &'a [RunDir]) -> Result<Vec<&'a RunDir>> {
        let mut pruned = Vec::new();
        for run in runs {
            if self.in_use(run)?.is_none() {
                pruned.push(run);
            }
        }
        // The run's folder is deleted last, so that pruning again finishes what a crash left.
        if self.is_git() && !pruned.is_empty() {
            let ids: HashSet<&str> = pruned.iter().map(|run| run.id.as_str()).collect();
            let git = Git::bookkeeping(self.root());
            let mut refs = git.refs_under(NAMESPACE)?;
            refs.retain(|name| name.split('/').nth(2).is_some_and(|id| ids.contains(id)));
            git.delete_refs(&refs)?;
        }
        for run in &pruned {
            if let Ok(location) = run.location() {
                let history = location.worktree.join(&location.artifacts_dir).join("runs");
                disk::remove(&history.join(&run.id))?;
                disk::remove(&self.private_dir_of(&location.worktree).join(BACKUPS).join(&run.id))?;
            }
            disk::remove(&run.path)?;
        }
        Ok(pruned)
    }
}
