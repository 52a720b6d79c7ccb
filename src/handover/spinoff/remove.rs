//! Removes a spin-off, unless work would be lost with it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::Repository;
use crate::handover::{Result, fail, fail_with_hint, list_changes, unsaved_commits};
use crate::orca::Worktree;
use crate::platform;
use crate::util::words::list;
use crate::workspace::Workspace;

/// Orca may still be deleting the folder when it answers.
const DELETE_TIMEOUT: Duration = Duration::from_secs(60);

/// A removal that loses no work, or that is forced.
pub(crate) struct Removal {
    repo: Repository,
    worktree: Worktree,
    force: bool,
    /// The remote from which the branch is deleted too.
    remote: Option<String>,
    /// The links that `spinoff create --link` made.
    links: Vec<PathBuf>,
    /// The reasons to keep the worktree. With `force` they are only warnings.
    risks: Vec<String>,
}

impl Removal {
    pub(crate) async fn check(
        repo: Repository,
        name: &str,
        force: bool,
        delete_remote_branch: bool,
    ) -> Result<Self> {
        let mut found = repo.worktrees_named(name).await?;
        if found.len() > 1 {
            let ids = list(found.iter().map(|worktree| &worktree.id));
            return fail(format!("several are named {name}: {ids}; use `orca worktree rm`"));
        }
        let Some(worktree) = found.pop() else {
            let problem = format!("this repository has no worktree {name:?}");
            return fail_with_hint(problem, "`orca worktree list` shows them");
        };
        let remote = if delete_remote_branch { Some(repo.remote()?) } else { None };
        let mut removal = Self { repo, worktree, force, remote, links: vec![], risks: vec![] };
        removal.find_risks()?;
        if !force && !removal.risks.is_empty() {
            let risks = removal.risks.join("; ");
            return fail(format!("{name} is kept: {risks}. --force removes it anyway"));
        }
        Ok(removal)
    }

    fn find_risks(&mut self) -> Result<()> {
        let Self { repo, worktree, remote, links, risks, .. } = self;
        if !repo.is_local {
            risks.push("it is on another machine, where its work cannot be checked".into());
            return Ok(());
        }
        if !worktree.path.is_dir() {
            risks.push("its folder is missing, so its work cannot be checked".into());
            return Ok(());
        }
        let workspace = Workspace::discover(&worktree.path, repo.workspace.artifacts_dir())?;
        if let Some(run) = workspace.current_run()
            && workspace.is_active(&run)
        {
            risks.push(format!("run {} is working in it", run.id));
        }
        if workspace.root() == repo.workspace.root() {
            risks.push("this command is running in it".into());
        }
        // Orca's record may be from before the agent's last commit or checkout.
        let (git, branch) = (workspace.git(), workspace.branch());
        worktree.head = git.head()?.to_string();
        worktree.branch = branch.map(|name| format!("refs/heads/{name}")).unwrap_or_default();
        let (root, branch) = (&worktree.path, worktree.branch_name());
        let mut changes = git.uncommitted_changes()?;
        let linked = changes.extract_if(.., |it| it.is_untracked && is_link(root, &it.path));
        links.extend(linked.map(|link| root.join(link.path)));
        if !changes.is_empty() {
            risks.push(format!("it has uncommitted changes ({})", list_changes(&changes)));
        }
        if let Some(remote) = remote
            && has_own_branch(worktree)
            && let Some(tip) = repo.git.remote_branch_tip(remote, branch)?
            && !git.is_ancestor(&tip, "HEAD")
        {
            risks.push(format!("{remote}/{branch} has commits that it lacks, up to {tip}"));
        }
        let remote_branch = remote.as_ref().map(|remote| format!("{remote}/{branch}"));
        let count = git.count_commits_only_on(branch, remote_branch.as_deref())?;
        if count > 0 {
            risks.push(format!("it has {}", unsaved_commits(count)));
        }
        Ok(())
    }

    /// The result includes `head`, so that a forced removal can be undone with `git branch`.
    pub(crate) fn describe(&self) -> Value {
        let Worktree { id, path, head, .. } = &self.worktree;
        let branch = self.worktree.branch_name();
        json!({ "worktree": id, "path": path, "branch": branch, "head": head, "warnings": self.risks })
    }

    pub(crate) async fn perform(mut self) -> Result<Value> {
        for link in &self.links {
            platform::unlink(link).or_else(|error| fail(format!("{}: {error}", link.display())))?;
        }
        // Without `force`, Orca itself refuses if a file has changed since the check.
        self.repo.orca.worktree_rm(&self.worktree.selector(), self.force).await?;
        delete_local_branch(&self.repo, &self.worktree).await?;
        let branch = self.worktree.branch_name();
        if !self.repo.is_local {
            self.risks.push(format!("its branch {branch} may remain on that machine"));
        }
        if !has_own_branch(&self.worktree) {
            self.risks.push("it was not on its own branch, so no branch was deleted here".into());
        } else if let Some(remote) = &self.remote {
            self.repo.git.delete_remote_branch(remote, branch)?;
        }
        Ok(self.describe())
    }
}

/// Deletes the branch of a worktree that Orca is removing, if the worktree is on this machine.
pub(super) async fn delete_local_branch(repo: &Repository, worktree: &Worktree) -> Result<()> {
    if !repo.is_local {
        return Ok(());
    }
    let start = Instant::now();
    while worktree.path.exists() {
        if start.elapsed() > DELETE_TIMEOUT {
            let path = worktree.path.display();
            return fail(format!("Orca has not deleted {path} after a minute; its branch is kept"));
        }
        sleep(Duration::from_millis(100)).await;
    }
    // A branch that has moved since the check may contain work that would be lost.
    let tip = repo.git.commit_of(&worktree.branch);
    if has_own_branch(worktree) && tip.is_ok_and(|tip| tip.as_str() == worktree.head) {
        repo.git.prune_worktrees()?;
        repo.git.delete_branch(worktree.branch_name())?;
    }
    Ok(())
}

/// Returns false if the agent has checked out another branch, such as `main`.
fn has_own_branch(worktree: &Worktree) -> bool {
    worktree.branch.rsplit('/').next() == Some(worktree.name())
}

fn is_link(worktree: &Path, file: &str) -> bool {
    !file.contains('/') && worktree.join(file).read_link().is_ok_and(|target| target.is_absolute())
}
