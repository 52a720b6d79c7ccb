//! Removes a spin-off, unless work would be lost with it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::Site;
use crate::handover::{Result, at, changes, lone_commits, stop};
use crate::orca::Worktree;
use crate::platform;
use crate::report::words::{list, plural};
use crate::util::term;
use crate::workspace::Workspace;

/// Orca may still be deleting the folder when it answers.
const VANISH_TIME: Duration = Duration::from_secs(60);

pub struct RemovalOptions {
    pub force: bool,
    pub delete_remote_branch: bool,
}

/// A removal that has passed every guard, or is forced.
pub struct Removal {
    site: Site,
    worktree: Worktree,
    force: bool,
    /// The remote from which its branch is deleted too.
    remote: Option<String>,
    /// What `spinoff create --link` made.
    links: Vec<PathBuf>,
    /// The guards that `force` overrides.
    risks: Vec<String>,
}

impl Removal {
    pub async fn check(site: Site, name: &str, options: RemovalOptions) -> Result<Self> {
        let mut found = site.named(name).await?;
        let worktree = match found.len() {
            1 => found.remove(0),
            0 => stop!("this repository has no worktree {name:?}; `orca worktree list` shows them"),
            _ => stop!(
                "several are named {name}: {}; use `orca worktree rm`",
                list(found.iter().map(|w| &w.id))
            ),
        };
        let remote =
            options.delete_remote_branch.then(|| site.remote().map(str::to_owned)).transpose()?;
        let mut removal = Self {
            site,
            worktree,
            force: options.force,
            remote,
            links: Vec::new(),
            risks: Vec::new(),
        };
        removal.assess()?;
        if !removal.force && !removal.risks.is_empty() {
            stop!("{name} is kept: {}. --force removes it anyway", removal.risks.join("; "));
        }
        Ok(removal)
    }

    fn assess(&mut self) -> Result<()> {
        let Self { site, worktree, remote, links, risks, .. } = self;
        let path = &worktree.path.clone();
        if !site.local {
            risks.push("it is on another machine, where its work cannot be checked".into());
            return Ok(());
        }
        if !path.is_dir() {
            risks.push("its folder is missing, so its work cannot be checked".into());
            return Ok(());
        }
        let workspace = Workspace::discover(path, site.workspace.artifacts_dir())?;
        if let Some(run) = workspace.current_run()
            && (workspace.coordinator_alive(&run) || workspace.workers_alive(&run))
        {
            risks.push(format!("run {} is working in it", run.id));
        }
        if workspace.root() == site.workspace.root() {
            risks.push("this command is running in it".into());
        }
        // Orca's record may be from before the agent's last commit or checkout.
        let (git, branch) = (workspace.git(), workspace.branch());
        worktree.head = git.run(&["rev-parse", "HEAD"])?;
        worktree.branch = branch.map(|name| format!("refs/heads/{name}")).unwrap_or_default();
        let branch = worktree.branch_name();
        let (ours, changed): (Vec<_>, Vec<_>) = changes(&git)?
            .into_iter()
            .partition(|(state, file)| state == "??" && is_link(path, file));
        *links = ours.into_iter().map(|(_, file)| path.join(file)).collect();
        if !changed.is_empty() {
            let files = term::one_line(&list(changed.iter().map(|(_, file)| file)), 200);
            risks.push(format!("it has uncommitted changes ({files})"));
        }
        if let Some(remote) = remote.as_ref().filter(|_| has_own_branch(worktree)) {
            let listed = site.online(&["ls-remote", remote, &worktree.branch])?;
            if let Some(tip) = listed.split_whitespace().next()
                && git.run(&["merge-base", "--is-ancestor", tip, "HEAD"]).is_err()
            {
                risks.push(format!("{remote}/{branch} has commits that it lacks, up to {tip}"));
            }
        }
        let doomed = remote.as_ref().map(|remote| format!("{remote}/{branch}"));
        match lone_commits(&git, branch, doomed.as_deref())? {
            0 => {}
            n => risks
                .push(format!("it has {} neither pushed nor merged", plural(n as usize, "commit"))),
        }
        Ok(())
    }

    /// `head` is given so that a forced removal can be undone with `git branch`.
    pub fn describe(&self) -> Value {
        let Worktree { id, path, head, .. } = &self.worktree;
        let branch = self.worktree.branch_name();
        json!({ "worktree": id, "path": path, "branch": branch, "head": head, "warnings": self.risks })
    }

    pub async fn perform(mut self) -> Result<Value> {
        for link in &self.links {
            platform::unlink(link).map_err(at(link))?;
        }
        // Unforced, Orca itself refuses a change made since the guards looked.
        self.site.remove(&self.worktree, self.force).await?;
        let branch = self.worktree.branch_name();
        if !self.site.local {
            self.risks.push(format!("its branch {branch} may remain on that machine"));
        }
        if !has_own_branch(&self.worktree) {
            self.risks.push("it was not on its own branch, so no branch was deleted here".into());
        } else if let Some(remote) = &self.remote {
            self.site.online(&["push", "-q", remote, &format!(":refs/heads/{branch}")])?;
        }
        Ok(self.describe())
    }
}

impl Site {
    /// Removes a worktree with its tabs and, on this machine, its branch.
    pub(super) async fn remove(&self, worktree: &Worktree, force: bool) -> Result<()> {
        self.orca.worktree_rm(&worktree.selector(), force).await?;
        if !self.local {
            return Ok(());
        }
        let start = Instant::now();
        while worktree.path.exists() {
            if start.elapsed() > VANISH_TIME {
                stop!(
                    "Orca has not deleted {} after a minute; its branch is kept",
                    worktree.path.display()
                );
            }
            sleep(Duration::from_millis(100)).await;
        }
        // A branch that has moved since we looked has work that no guard has seen.
        let tip = self.git.run(&["rev-parse", "-q", "--verify", &worktree.branch]);
        if has_own_branch(worktree) && tip.is_ok_and(|tip| tip == worktree.head) {
            self.git.run(&["worktree", "prune"])?;
            self.git.run(&["branch", "-D", worktree.branch_name()])?;
        }
        Ok(())
    }
}

/// The agent may have checked out another branch, such as `main`.
fn has_own_branch(worktree: &Worktree) -> bool {
    worktree.branch.rsplit('/').next() == Some(worktree.name())
}

fn is_link(worktree: &Path, file: &str) -> bool {
    !file.contains('/') && worktree.join(file).read_link().is_ok_and(|target| target.is_absolute())
}
