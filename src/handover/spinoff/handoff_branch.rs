//! The temporary branch that puts a handoff file into a new worktree before the agent starts.
//! The branch is one commit on top of the base, and is made without touching any checkout.

use super::brief::Handoff;
use super::{CreationOptions, Repository};
use crate::git::CommitId;
use crate::handover::{Result, fail_with_hint};

pub(super) struct HandoffBranch {
    pub name: String,
    /// The ref that the commit is made on.
    pub base: String,
    base_commit: CommitId,
    /// The remote that the branch is pushed to, if Orca has a clone of its own.
    remote: Option<String>,
}

impl HandoffBranch {
    pub(crate) fn check(repo: &Repository, options: &CreationOptions, path: &str) -> Result<Self> {
        let name = format!("handoff/{}", options.name);
        let remote = if repo.is_local { None } else { Some(repo.remote()?) };
        let base = options.base.clone().map_or_else(|| default_base(repo), Ok)?;
        let Ok(base_commit) = repo.git.commit_of(&base) else {
            let problem = format!("the handoff is committed on {base}, which is not a commit here");
            return fail_with_hint(problem, "fetch it first");
        };
        if repo.git.resolves(&format!("{base}:{path}")) {
            let problem = format!("{base} already has {path}");
            return fail_with_hint(problem, "give the handoff file another name");
        }
        if let Some(remote) = &remote
            && repo.git.remote_branch_tip(remote, &name)?.is_some()
        {
            let problem = format!("{remote} has a branch {name} left over");
            return fail_with_hint(problem, format!("`git push {remote} -d {name}` removes it"));
        }
        Ok(Self { name, base, base_commit, remote })
    }

    /// Creates the branch, and returns the name under which Orca's clone finds it.
    pub(crate) fn create(&self, repo: &Repository, handoff: &Handoff) -> Result<String> {
        let Handoff { path, text, .. } = handoff;
        let message = format!("Add {path}");
        let commit = repo.git.commit_new_file(&self.base_commit, path, text, &message)?;
        let Some(remote) = &self.remote else {
            repo.git.create_branch(&self.name, &commit)?;
            return Ok(self.name.clone());
        };
        repo.git.push_commit(remote, &commit, &self.name)?;
        Ok(format!("{}/{}", repo.orca_repo.remote_name().unwrap_or(remote), self.name))
    }

    pub(crate) fn delete(&self, repo: &Repository) -> crate::git::Result<()> {
        match &self.remote {
            Some(remote) => repo.git.delete_remote_branch(remote, &self.name),
            None => repo.git.delete_refs(&[format!("refs/heads/{}", self.name)]),
        }
    }
}

/// Returns the remote's default branch as last fetched, or else the branch of the main checkout.
fn default_base(repo: &Repository) -> Result<String> {
    let in_remote = |remote| ["HEAD", "main", "master"].map(|name| format!("{remote}/{name}"));
    let found = repo.remote().into_iter().flat_map(in_remote).find(|name| repo.git.resolves(name));
    Ok(repo.git.short_ref_name(found.as_deref().unwrap_or("HEAD"))?)
}
