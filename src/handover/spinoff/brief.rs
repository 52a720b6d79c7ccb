//! What the agent is told: a title, a prompt and a handoff file.

use std::path::{Path, PathBuf};

use super::{CreationOptions, Repository};
use crate::git::CommitId;
use crate::handover::{Result, fail, fail_with_hint};
use crate::platform::MAX_ARGUMENT;
use crate::util::{files, term};

const MAX_FILE_BYTES: u64 = 4 << 20;

pub(crate) struct Brief {
    pub title: String,
    body: String,
    pub handoff: Option<Handoff>,
}

pub(crate) struct Handoff {
    pub source: PathBuf,
    /// The path of the file in the new worktree.
    pub path: String,
    pub text: String,
}

impl Brief {
    pub(crate) fn read(
        title: &str,
        prompt: Option<&str>,
        prompt_file: Option<&Path>,
        handoff: Option<&Path>,
    ) -> Result<Self> {
        let title = term::one_line(title, usize::MAX);
        if title.is_empty() || title.starts_with(['-', '/', '!']) {
            let rule = "--title needs words, and no -, / or ! first";
            return fail(format!("{rule}: agents take those for commands"));
        }
        let body = prompt_file.map(read_non_empty).transpose()?;
        let body = body.as_deref().or(prompt).unwrap_or_default();
        let body = term::plain(&body.replace("\r\n", "\n").replace('\r', "\n")).trim().to_owned();
        if title.len() + body.len() > MAX_ARGUMENT {
            let problem = format!("the prompt is over the limit of {MAX_ARGUMENT} bytes");
            return fail_with_hint(problem, "give the text as --handoff FILE instead");
        }
        Ok(Self { title, body, handoff: handoff.map(Handoff::read).transpose()? })
    }

    /// Returns the prompt. The title is first, because Orca labels an agent with the prompt's start.
    pub(super) fn prompt(&self, path_of: impl Fn(&Handoff) -> String) -> String {
        let mut parts = vec![self.title.clone(), self.body.clone()];
        if let Some(path) = self.handoff.as_ref().map(path_of) {
            parts.push(format!("Read {path} first: it is the handoff for this task."));
        }
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }
}

impl Handoff {
    fn read(file: &Path) -> Result<Self> {
        let name = term::one_line(&file.file_name().unwrap_or_default().to_string_lossy(), 255);
        let text = read_non_empty(file)?;
        Ok(Self { source: std::path::absolute(file)?, path: format!("docs/handoff/{name}"), text })
    }
}

fn read_non_empty(file: &Path) -> Result<String> {
    let text = files::read_text_file(file, MAX_FILE_BYTES)?;
    if text.trim().is_empty() {
        let problem = format!("{} is empty", file.display());
        return fail_with_hint(problem, "write the task into it, or leave it out");
    }
    Ok(text)
}

/// The temporary branch that puts a handoff file into a new worktree before the agent starts.
/// The branch is one commit on top of the base, and is made without touching any checkout.
pub(super) struct HandoffBranch {
    pub name: String,
    /// The ref that the commit is made on.
    pub base: String,
    base_commit: CommitId,
    /// The remote that the branch is pushed to, if Orca has a clone of its own.
    remote: Option<String>,
}

impl HandoffBranch {
    pub(super) fn check(repo: &Repository, options: &CreationOptions, path: &str) -> Result<Self> {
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
