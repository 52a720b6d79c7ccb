//! Gives one task to one agent, without supervision: there is no Orca task, no wait and no journal.

mod brief;
mod create;
mod remove;
mod terminal;

pub(crate) use brief::Brief;
pub(crate) use create::{Creation, CreationOptions};
pub(crate) use remove::Removal;
pub(crate) use terminal::TerminalPrompt;

use super::{Result, fail, fail_with_hint};
use crate::batch::remote::Machine;
use crate::git::{self, Git};
use crate::orca::{self, Client, Repo, Worktree, is_same_repository};
use crate::platform::command_line;
use crate::util::blocking::unblock;
use crate::util::words::list;
use crate::workspace::Workspace;

/// A repository as both git and Orca know it.
pub(crate) struct Repository {
    orca: Client,
    workspace: Workspace,
    /// Git in the main checkout. It fails where it would ask for a password.
    git: Git,
    orca_repo: Repo,
    /// Whether Orca uses this clone, and not a clone of its own.
    is_local: bool,
    remote: Option<String>,
}

/// Returns the running Orca of the machine `name`, or else of the paired machine or this machine.
pub(crate) async fn connect(name: Option<&str>) -> Result<Client> {
    let Some(cli) = unblock(orca::find).await? else {
        let problem = "spinoff needs Orca, whose CLI was not found";
        return fail_with_hint(problem, "install it, or set ORCA_CLI_COMMAND");
    };
    let named = name.filter(|name| !name.is_empty()).map(Machine::named).transpose();
    let named = named.or_else(|(problem, fix)| fail_with_hint(problem, fix))?;
    let orca = named.or_else(Machine::paired).unwrap_or_else(Machine::here).reach(Client::new(cli));
    if !orca.status().await?.reachable {
        return fail_with_hint("Orca is not running", "start it with `orca open`");
    }
    Ok(orca)
}

impl Repository {
    /// Finds this repository in `orca`. `remote` and `id` are the user's choices, if there are any.
    pub(crate) async fn find(orca: Client, remote: Option<&str>, id: Option<&str>) -> Result<Self> {
        let workspace = crate::runs::current_workspace()?;
        let main = workspace.main_checkout().to_owned();
        if !workspace.is_git() {
            let problem = format!("{} is not in a git repository", main.display());
            return fail_with_hint(problem, "run this in the project");
        }
        let git = Git::new(&main).without_password_prompt();
        let (remotes, upstream) = (git.remotes()?, git.upstream_remote()?);
        if let Some(name) = remote.filter(|name| !remotes.iter().any(|known| known == name)) {
            let problem = format!("there is no remote {name:?}");
            return fail_with_hint(problem, "`git remote` lists them");
        }
        let remote = git::choose_remote(&remotes, remote.into_iter().chain(upstream.as_deref()));
        let url = remote.as_ref().and_then(|remote| git.remote_url(remote));
        let is_this_clone = |repo: &Repo| {
            orca.is_local() && dunce::canonicalize(&repo.path).is_ok_and(|path| path == main)
        };
        let mut repos = orca.repo_list().await?;
        repos.retain(|repo| match (id, repo.remote_url(), &url) {
            (Some(id), ..) => repo.id == id,
            _ if orca.is_local() => is_this_clone(repo),
            (None, Some(theirs), Some(ours)) => is_same_repository(theirs, ours),
            _ => false,
        });
        if repos.len() > 1 {
            let clones = repos.iter().map(|repo| format!("{} ({})", repo.id, repo.path.display()));
            return fail(format!("choose a clone with --repo-id: {}", list(clones)));
        }
        if let Some(orca_repo) = repos.pop() {
            let is_local = is_this_clone(&orca_repo);
            Ok(Self { orca, workspace, git, orca_repo, is_local, remote })
        } else if let Some(id) = id {
            let problem = format!("Orca has no repository {id}");
            fail_with_hint(problem, "`orca repo list` shows their ids")
        } else if orca.is_local() {
            let add = command_line(["orca", "repo", "add", "--path", &main.to_string_lossy()]);
            fail_with_hint("Orca does not know this repository", format!("add it with `{add}`"))
        } else {
            let problem = "the paired Orca has no clone with this repository's remote";
            fail_with_hint(problem, "add one there, or name it with --repo-id")
        }
    }

    /// Returns the git remote that is meant. Fails if there is none, or no clear choice.
    fn remote(&self) -> Result<String> {
        if let Some(remote) = &self.remote {
            return Ok(remote.clone());
        }
        match self.git.remotes()?.as_slice() {
            [] => fail_with_hint("this needs a remote", "add one with `git remote add`"),
            remotes => fail(format!("name the remote with --remote: {}", remotes.join(", "))),
        }
    }

    /// Returns the worktrees whose folder has this name.
    async fn worktrees_named(&self, name: &str) -> Result<Vec<Worktree>> {
        Ok(self.orca.worktrees_named(&self.orca_repo.selector(), name).await?)
    }
}
