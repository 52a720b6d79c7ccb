//! Repositories and worktrees.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::call::{Call, Effect, or_default};
use super::{Client, Code, Result, TerminalHandle};

/// Checking out or deleting a large repository is slow.
const GIT_TIMEOUT: Duration = Duration::from_secs(600);
const POLL_INTERVAL: Duration = Duration::from_secs(1);

text_id! {
    /// Names a repository or a worktree in Orca's notation, such as `name:login` or `branch:main`.
    Selector
}

impl Selector {
    /// Selects by an absolute path on Orca's machine.
    pub fn path(path: impl AsRef<Path>) -> Self {
        Self::new(format!("path:{}", path.as_ref().display()))
    }

    /// Takes a selector in Orca's own notation, such as `name:login` or `branch:main`.
    pub fn raw(selector: &str) -> Self {
        Self::new(selector)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Repo {
    pub id: String,
    pub path: PathBuf,
    git_remote_identity: Option<RemoteIdentity>,
}

/// The main remote of a clone.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct RemoteIdentity {
    remote_name: Option<String>,
    remote_url: Option<String>,
}

impl Repo {
    pub(crate) fn selector(&self) -> Selector {
        Selector::new(format!("id:{}", self.id))
    }

    pub(crate) fn remote_url(&self) -> Option<&str> {
        self.git_remote_identity.as_ref()?.remote_url.as_deref()
    }

    pub(crate) fn remote_name(&self) -> Option<&str> {
        self.git_remote_identity.as_ref()?.remote_name.as_deref()
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Worktree {
    pub id: String,
    pub path: PathBuf,
    /// The full ref, or an empty string when HEAD is detached.
    #[serde(default, deserialize_with = "or_default")]
    pub branch: String,
    #[serde(default, deserialize_with = "or_default")]
    pub head: String,
    #[serde(default, rename = "isMainWorktree")]
    pub is_main: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub comment: String,
}

impl Worktree {
    pub(crate) fn selector(&self) -> Selector {
        Selector::new(format!("id:{}", self.id))
    }

    pub fn branch_name(&self) -> &str {
        self.branch.strip_prefix("refs/heads/").unwrap_or(&self.branch)
    }

    /// Returns the last part of the path, which may come from another operating system.
    pub fn name(&self) -> &str {
        let path = self.path.to_str().unwrap_or_default();
        path.rsplit(['/', '\\']).next().unwrap_or(path)
    }
}

/// Whether a new worktree runs the repository's setup script. Orca gets the name in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Setup {
    Run,
    Skip,
    /// The repository's settings in Orca decide.
    #[default]
    Inherit,
}

#[derive(Clone, Debug, Default)]
pub struct NewWorktree<'a> {
    pub name: &'a str,
    /// The git ref to start from. `None` means Orca's default for the repository.
    pub base: Option<&'a str>,
    /// The worktree's parent in Orca's sidebar. This has no effect on git.
    pub parent: Option<&'a Selector>,
    pub setup: Setup,
    /// An agent to open in the first tab, and its prompt.
    pub agent: Option<(&'a str, &'a str)>,
    pub comment: Option<&'a str>,
    pub issue: Option<u64>,
    /// Whether Orca brings the worktree to the front.
    pub activate: bool,
}

#[derive(Clone, Debug)]
pub struct Created {
    pub worktree: Worktree,
    /// Whether Orca chose another name, such as `<name>-2` when the requested name was taken.
    pub renamed: bool,
    pub agent_terminal: Option<TerminalHandle>,
    /// Whether the first tab is known to be an empty shell, and not the repository's default tab.
    pub opens_empty: bool,
}

impl Client {
    /// Registers a repository. If Orca already knows the repository, nothing changes.
    pub async fn repo_add(&self, path: &Path) -> Result<Repo> {
        let call = Call::new(Effect::Idempotent, "repo add").flag("path", path.display());
        self.call(call).await?.at(&["/repo"])
    }

    pub async fn repo_list(&self) -> Result<Vec<Repo>> {
        self.call(Call::new(Effect::Read, "repo list")).await?.at(&["/repos"])
    }

    pub async fn worktree_show(&self, worktree: &Selector) -> Result<Option<Worktree>> {
        match self.call(Call::new(Effect::Read, "worktree show").flag("worktree", worktree)).await {
            Err(error) if error.code() == Some(Code::SelectorNotFound) => Ok(None),
            reply => reply?.at(&["/worktree"]).map(Some),
        }
    }

    /// Returns every worktree of `repo`, or of all repositories.
    pub async fn worktree_list(&self, repo: Option<&Selector>) -> Result<Vec<Worktree>> {
        let call = Call::new(Effect::Read, "worktree list").optional("repo", repo);
        self.list(call, "/worktrees").await
    }

    /// Returns a list, or fails if Orca truncated it, because callers act on what is absent.
    pub(super) async fn list<T: DeserializeOwned>(&self, call: Call, rows: &str) -> Result<Vec<T>> {
        let reply = self.call(call.flag("limit", 10_000)).await?;
        if reply.at::<Option<bool>>(&["/truncated"])? == Some(true) {
            return Err(reply.unreadable("the list is cut short".into()));
        }
        reply.at(&[rows])
    }

    /// Creates a worktree. Its setup script is still running afterwards. See `wait_for_setup`.
    pub async fn worktree_create(&self, repo: &Selector, new: &NewWorktree<'_>) -> Result<Created> {
        let call = Call::new(Effect::Once, "worktree create")
            .flag("repo", repo)
            .flag("name", new.name)
            .flag("setup", format!("{:?}", new.setup).to_lowercase())
            .optional("base-branch", new.base)
            .optional("parent-worktree", new.parent)
            .switch("no-parent", new.parent.is_none())
            .optional("agent", new.agent.map(|(agent, _)| agent))
            .optional("prompt", new.agent.map(|(_, prompt)| prompt))
            .optional("comment", new.comment)
            .optional("issue", new.issue)
            .switch("activate", new.activate);
        let reply = match self.call(call.with_extra_time(GIT_TIMEOUT)).await {
            // Orca disconnects from a call that takes over 30 s, but continues the work.
            Err(error) if error.is_transient() && error.may_have_applied() => {
                let found = self.wait_for_worktree(repo, new.name, GIT_TIMEOUT).await?;
                let (worktree, renamed) = (found.ok_or(error)?, false);
                return Ok(Created { worktree, renamed, agent_terminal: None, opens_empty: false });
            }
            reply => reply?,
        };
        let worktree: Worktree = reply.at(&["/worktree"])?;
        Ok(Created {
            renamed: worktree.name() != new.name,
            agent_terminal: reply.at(&["/agentTerminalHandle", "/startupTerminal/handle"])?,
            opens_empty: new.agent.is_none()
                && reply.at::<Option<IgnoredAny>>(&["/defaultTabs"])?.is_none(),
            worktree,
        })
    }

    /// Waits up to `limit` for a worktree that Orca is creating. Orca lists a worktree before it is
    /// complete, and opens its terminal last.
    pub(crate) async fn wait_for_worktree(
        &self,
        repo: &Selector,
        name: &str,
        limit: Duration,
    ) -> Result<Option<Worktree>> {
        let wait = async {
            loop {
                if let Some(worktree) = self.worktrees_named(repo, name).await?.pop()
                    && !self.terminal_list(&worktree.selector()).await?.is_empty()
                {
                    return Ok(worktree);
                }
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        };
        tokio::time::timeout(limit, wait).await.ok().transpose()
    }

    /// Returns the linked worktrees of `repo` whose folder has this name.
    pub async fn worktrees_named(&self, repo: &Selector, name: &str) -> Result<Vec<Worktree>> {
        let mut worktrees = self.worktree_list(Some(repo)).await?;
        worktrees.retain(|worktree| !worktree.is_main && worktree.name() == name);
        Ok(worktrees)
    }

    /// Sets the comment on the worktree's card. A comment cannot be cleared.
    pub(crate) async fn worktree_comment(&self, worktree: &Selector, text: &str) -> Result<()> {
        self.call(set_call(worktree).flag("comment", text)).await.map(drop)
    }

    /// Sets the label in Orca's sidebar.
    pub(crate) async fn worktree_label(&self, worktree: &Selector, label: &str) -> Result<()> {
        self.call(set_call(worktree).flag("display-name", label)).await.map(drop)
    }

    /// Removes a worktree, and its branch if that is merged. A missing worktree is not an error.
    pub async fn worktree_rm(&self, worktree: &Selector, force: bool) -> Result<()> {
        let call = Call::new(Effect::Idempotent, "worktree rm").flag("worktree", worktree);
        match self.call(call.switch("force", force).with_extra_time(GIT_TIMEOUT)).await {
            Err(error) if error.code() == Some(Code::SelectorNotFound) => Ok(()),
            reply => reply.map(drop),
        }
    }
}

fn set_call(worktree: &Selector) -> Call {
    Call::new(Effect::Idempotent, "worktree set").flag("worktree", worktree)
}
