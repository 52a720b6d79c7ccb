//! Finds this repository, and a spin-off of it, in the Orca that is meant.

use crate::git::Git;
use crate::handover::{Result, stop};
use crate::orca::{Client, Repo, Worktree, same_remote};
use crate::platform::command_line;
use crate::workspace::Workspace;

/// A repository as both git and Orca know it.
pub struct Site {
    pub(super) orca: Client,
    pub(super) workspace: Workspace,
    /// Git in the main checkout.
    pub(super) git: Git,
    pub(super) repo: Repo,
    /// Whether Orca's clone is this very one.
    pub(super) local: bool,
    /// The remote that is meant, or why none is.
    remote: Result<String, String>,
}

impl Site {
    pub async fn find(
        orca: Client,
        workspace: Workspace,
        remote: Option<&str>,
        repo_id: Option<&str>,
    ) -> Result<Self> {
        let main = workspace.main_checkout().to_owned();
        if !workspace.is_git() {
            stop!("{} is not in a git repository; run this in the project", main.display());
        }
        let git = Git::new(&main);
        let remote = choose_remote(&git, remote)?;
        let url = remote
            .as_ref()
            .ok()
            .and_then(|r| git.run(&["config", &format!("remote.{r}.url")]).ok());
        let is_this = |repo: &Repo| {
            orca.is_local() && dunce::canonicalize(&repo.path).is_ok_and(|path| path == main)
        };
        let mut repos = orca.repo_list().await?;
        match repo_id {
            Some(id) => repos.retain(|repo| repo.id == id),
            None if orca.is_local() => repos.retain(is_this),
            None => {
                repos.retain(|repo| repo.remote_url().zip(url.as_deref()).is_some_and(same_remote))
            }
        }
        let repo = match (repos.len(), repo_id) {
            (1, _) => repos.remove(0),
            (0, Some(id)) => stop!("Orca has no repository {id}; `orca repo list` shows their ids"),
            (0, None) if orca.is_local() => stop!(
                "Orca does not know this repository; add it with `{}`",
                command_line(["orca", "repo", "add", "--path", &main.to_string_lossy()])
            ),
            (0, None) => stop!(
                "the paired Orca has no clone with this repository's remote; \
                 add one there, or name it with --repo-id"
            ),
            _ => {
                let clones =
                    repos.iter().map(|repo| format!("{} ({})", repo.id, repo.path.display()));
                stop!("choose a clone with --repo-id: {}", clones.collect::<Vec<_>>().join(", "))
            }
        };
        Ok(Self { local: is_this(&repo), orca, workspace, git, repo, remote })
    }

    pub(super) fn remote(&self) -> Result<&str> {
        match &self.remote {
            Ok(remote) => Ok(remote),
            Err(why) => stop!("{why}"),
        }
    }

    /// The worktrees whose folder has this name.
    pub(super) async fn named(&self, name: &str) -> Result<Vec<Worktree>> {
        Ok(self.orca.worktrees_named(&self.repo.selector(), name).await?)
    }

    pub(super) fn resolves(&self, name: &str) -> bool {
        self.git.run(&["rev-parse", "-q", "--verify", "--end-of-options", name]).is_ok()
    }

    /// Runs a git command that talks to a remote, and fails where it would ask for a password.
    pub(super) fn online(&self, args: &[&str]) -> Result<String> {
        Ok(self.git.clone().env("GIT_TERMINAL_PROMPT", "0").run(args)?)
    }
}

fn choose_remote(git: &Git, asked: Option<&str>) -> Result<Result<String, String>> {
    let listed = git.run(&["remote"])?;
    let remotes: Vec<&str> = listed.lines().collect();
    if let Some(asked) = asked.filter(|asked| !remotes.contains(asked)) {
        stop!("there is no remote {asked:?}; `git remote` lists them");
    }
    let upstream = git.run(&["branch", "--list", "--format=%(HEAD)%(upstream:remotename)"])?;
    let upstream = upstream.lines().find_map(|line| line.strip_prefix('*'));
    let only = remotes.first().copied().filter(|_| remotes.len() == 1);
    let mut candidates = [asked, upstream, Some("origin"), only].into_iter().flatten();
    Ok(candidates.find(|name| remotes.contains(name)).map(str::to_owned).ok_or_else(
        || match remotes.is_empty() {
            true => "this needs a remote; add one with `git remote add`".to_owned(),
            false => format!("name the remote with --remote: {}", remotes.join(", ")),
        },
    ))
}
