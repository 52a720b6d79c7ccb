//! Commits, pushes and opens a pull request. It never pushes to a protected branch or by force,
//! never skips a hook, and never includes the files of orca-flow.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::checks::markdown::inline_list;
use crate::checks::repo::Repo;
use crate::checks::{Context, Result, cannot_run, needs_person};
use crate::git::{self, CommitId, TreeId};
use crate::platform;

const PROTECTED_BRANCHES: [&str; 3] = ["main", "master", "production"];
/// The files of orca-flow, which no commit may contain. `.orca/notify.json` holds tokens.
const PRIVATE_FILES: [&str; 4] =
    [".orca/artifacts", ".orca/issues", ".orca/notify.json", ".orca-agent-config.json"];

pub(crate) struct Remote<'a> {
    context: &'a Context,
    pub name: String,
    default_branch: Option<String>,
}

pub(crate) struct NewPullRequest {
    pub branch: String,
    pub into: Option<String>,
    pub title: String,
    pub body: String,
    pub draft: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PullRequest {
    url: String,
    is_cross_repository: bool,
    head_repository_owner: Option<Owner>,
}

#[derive(Deserialize)]
struct Owner {
    #[serde(default)]
    login: String,
}

impl<'a> Remote<'a> {
    /// Chooses the remote and makes sure that it answers, before anything is changed.
    pub(crate) fn find(context: &'a Context) -> Result<Self> {
        let remotes = context.repo.git.remotes()?;
        let Some(name) = git::choose_remote(&remotes, []).or(remotes.first().cloned()) else {
            let error = needs_person("This repository has no remote");
            return Err(error.hint("Run: git remote add origin URL"));
        };
        let default_branch = context.repo.git.remote_default_branch(&name).map_err(|error| {
            needs_person(format!("{error}\nThe remote does not answer. Try: git fetch {name}"))
        })?;
        Ok(Self { context, name, default_branch })
    }

    pub(crate) fn protects(&self, branch: &str) -> bool {
        let mut names = PROTECTED_BRANCHES.into_iter().chain(self.default_branch.as_deref());
        names.any(|name| name.eq_ignore_ascii_case(branch))
    }

    pub(crate) fn branches_containing(&self, commit: &CommitId) -> Result<Vec<String>> {
        Ok(self.sorted(self.context.repo.git.remote_branches_with(&self.name, commit)?))
    }

    pub(crate) fn branches_at(&self, commit: &CommitId) -> Result<Vec<String>> {
        Ok(self.sorted(self.context.repo.git.remote_branches_at(&self.name, commit)?))
    }

    /// Puts the default branch first, and the other protected branches next.
    fn sorted(&self, mut names: Vec<String>) -> Vec<String> {
        let default_branch = self.default_branch.as_ref();
        names.sort_by_key(|name| (Some(name) != default_branch, !self.protects(name)));
        names
    }

    /// Commits `paths` on `branch`, which is created unless it is checked out, and pushes it.
    pub(crate) fn push_work(&self, branch: &str, paths: &[String], message: &str) -> Result<()> {
        let Repo { git, workspace, root, .. } = &self.context.repo;
        if self.protects(branch) {
            let error = cannot_run(format!("nothing is pushed to {branch}"));
            return Err(error.hint("name another branch"));
        }
        self.refuse_private_files()?;
        let is_on_branch = || workspace.branch().as_deref() == Some(branch);
        if !is_on_branch() {
            let switched = git.switch_to_new_branch(branch);
            // Git also reports a failure if it has switched and a hook fails afterwards.
            if is_on_branch() {
                self.context.note_change();
            }
            switched?;
        }
        if !paths.is_empty() {
            let exists = |path: &&String| root.join(path).symlink_metadata().is_ok();
            let existing: Vec<String> = paths.iter().filter(exists).cloned().collect();
            if !existing.is_empty() {
                git.add_paths(&existing)?;
            }
            self.context.note_change();
            git.commit_paths(paths, message).map_err(|error| {
                let next = "mend what git or its hook reports above, then try again";
                needs_person(format!("{error}\nThe commit was refused: {next}."))
            })?;
            self.refuse_private_files()?;
        }
        self.context.note_change();
        git.push_branch(&self.name, branch).map_err(|error| {
            let line = platform::command_line(["git", "push", &self.name, branch]);
            needs_person(format!("{error}\nThe push was refused. Mend that, then run: {line}"))
        })
    }

    /// Fails if an agent or a hook has committed a file of orca-flow.
    fn refuse_private_files(&self) -> Result<()> {
        let Repo { git, workspace, .. } = &self.context.repo;
        let private = [&[workspace.artifacts_dir()][..], &PRIVATE_FILES].concat();
        let files = inline_list(git.files_in_unpushed_commits(&private)?.iter().take(10));
        if files.is_empty() {
            return Ok(());
        }
        let error = needs_person(format!("Unpushed commits hold files of orca-flow: {files}"));
        Err(error.hint("Take them out with: git rebase -i"))
    }

    /// Returns the URL of the open pull request from `branch`.
    pub(crate) fn find_pull_request(&self, branch: &str) -> Result<Option<String>> {
        let fields = "url,isCrossRepository,headRepositoryOwner";
        let list = ["pr", "list", "--head", branch, "--state", "open", "--json", fields];
        let open: Vec<PullRequest> = self.context.gh().json(&list)?;
        // Anybody's fork may have a branch with the same name.
        let is_our_account = |it: &Owner| Some(it.login.to_lowercase()) == self.account(&self.name);
        let is_ours = |request: &PullRequest| {
            !request.is_cross_repository || request.head_repository_owner.iter().any(is_our_account)
        };
        Ok(open.into_iter().find(is_ours).map(|request| request.url))
    }

    /// Returns the account name in the URL of a remote.
    fn account(&self, remote: &str) -> Option<String> {
        let url = self.context.repo.git.remote_url(remote)?;
        let (_, path) = url.trim_end_matches('/').split_once(':')?;
        path.rsplit('/').nth(1).map(str::to_lowercase)
    }

    pub(crate) fn open_pull_request(&self, request: &NewPullRequest) -> Result<String> {
        // In a fork, gh uses the remote `upstream`, and would look for a bare branch name there.
        let head = match (self.account(&self.name), self.account("upstream")) {
            (Some(ours), Some(theirs)) if ours != theirs => format!("{ours}:{}", request.branch),
            _ => request.branch.clone(),
        };
        let mut args = vec!["pr", "create", "--head", &head, "--title", &request.title];
        args.extend(request.into.iter().flat_map(|base| ["--base", base]));
        args.extend(request.draft.then_some("--draft"));
        self.context.gh().post(&args, &request.body)
    }
}

/// Returns the uncommitted files that changed after `base`, and then the files to leave out: the
/// user's earlier changes, and the files of orca-flow.
pub(crate) fn uncommitted(repo: &Repo, base: &TreeId) -> Result<(Vec<String>, Vec<String>)> {
    let present = repo.present_tree()?;
    let recent = BTreeSet::from_iter(repo.changed_paths(base, &present)?);
    let artifacts = format!("{}/", repo.workspace.artifacts_dir());
    let in_own_folder = |path: &str| path.starts_with(".orca/") || path.starts_with(&artifacts);
    let is_private = |path: &str| in_own_folder(path) || PRIVATE_FILES.contains(&path);
    let all = repo.changed_paths(&repo.tree_of("HEAD")?, &present)?.into_iter();
    Ok(all.partition(|path| recent.contains(path) && !is_private(path)))
}
