//! Finds the runtime that a command uses, and checks that it is ready.

use std::path::Path;
use std::time::{Duration, Instant};

use super::Result;
use crate::journal::RuntimeKind;
use crate::orca::{self, Client, Selector};
use crate::util::blocking::block_on;
use crate::util::error::{OkOrLog, UserError};
use crate::workspace::Workspace;

/// Orca caches a repository's worktrees for 30 s, so it can miss a worktree that git just made.
const WORKTREE_CACHE_TIME: Duration = Duration::from_secs(32);

/// Holds Orca's client, or nothing on the local runtime.
pub(crate) struct RuntimeBackend(Option<Client>);

/// Returns an error that also offers the local runtime.
fn unusable(problem: &str, fix: &str) -> UserError {
    UserError::new(format!("{problem}; {fix}, or run the agents without it: --runtime local"))
}

impl RuntimeBackend {
    /// With no `choice`, takes Orca if its CLI is found. Starts no process.
    pub(crate) fn find(choice: Option<RuntimeKind>) -> Result<Self> {
        if choice == Some(RuntimeKind::Local) {
            return Ok(Self(None));
        }
        let program = orca::find()?;
        if program.is_none() && choice == Some(RuntimeKind::Orca) {
            let fix = "put it on PATH or in ORCA_CLI_COMMAND";
            return Err(unusable("Orca's CLI was not found", fix));
        }
        Ok(Self(program.map(Client::new)))
    }

    pub(crate) fn orca(&self) -> Option<&Client> {
        self.0.as_ref()
    }

    pub(crate) fn kind(&self) -> RuntimeKind {
        if self.0.is_some() { RuntimeKind::Orca } else { RuntimeKind::Local }
    }

    /// Fails if Orca is down. A silent switch to the local runtime would change what agents may do.
    pub(crate) async fn check(&self) -> Result<()> {
        let Some(orca) = &self.0 else { return Ok(()) };
        let no_answer = |cause| unusable("Orca does not answer", "start it").caused_by(cause);
        let status = orca.status().await.map_err(no_answer)?;
        if !status.reachable {
            let message = format!("Orca is installed but not running ({})", status.state);
            return Err(unusable(&message, "start it"));
        }
        if !status.supports_orchestration() {
            return Err(unusable("this Orca cannot orchestrate agents", "update it"));
        }
        Ok(())
    }

    /// Runs [`Self::check`], and returns Orca's name for the worktree at `path` if Orca has one.
    /// The two calls run at the same time, because each takes over 100 ms.
    pub(super) fn check_and_look_up(&self, path: &Path) -> Result<Option<Selector>> {
        let Some(orca) = &self.0 else { return Ok(None) };
        let look_up = async {
            let without_retries = orca.with_retry_time(Default::default());
            let shown = without_retries.worktree_show(&Selector::path(path)).await;
            Ok(shown.ok_or_log().flatten().map(|worktree| worktree.selector()))
        };
        block_on(async { Ok(tokio::try_join!(self.check(), look_up)?.1) })
    }

    /// Returns the client and Orca's name for a run's worktree, or `None` on the local runtime.
    /// `known` is that name, if the caller has it already.
    pub(super) fn connect(
        &self,
        workspace: &Workspace,
        known: Option<Selector>,
    ) -> Result<Option<(Client, Selector)>> {
        let Some(orca) = &self.0 else { return Ok(None) };
        let selector = known.map_or_else(|| block_on(find_or_add_worktree(orca, workspace)), Ok)?;
        Ok(Some((orca.clone(), selector)))
    }
}

async fn find_or_add_worktree(orca: &Client, workspace: &Workspace) -> Result<Selector> {
    let path = Selector::path(workspace.root());
    if let Some(worktree) = orca.worktree_show(&path).await? {
        return Ok(worktree.selector());
    }
    let root = workspace.root().display();
    let unknown = unusable(&format!("Orca does not know {root}"), "add it there");
    if !workspace.is_git() {
        return Err(unknown);
    }
    orca.repo_add(workspace.main_checkout()).await?;
    errln!("[orca-flow] Added {} to Orca.", workspace.main_checkout().display());
    let began = Instant::now();
    let mut shown = orca.worktree_show(&path).await.map_err(UserError::after_changes)?;
    if shown.is_none() {
        errln!("[orca-flow] Waiting for Orca to find this worktree.");
    }
    while shown.is_none() && began.elapsed() < WORKTREE_CACHE_TIME {
        tokio::time::sleep(Duration::from_secs(2)).await;
        shown = orca.worktree_show(&path).await.map_err(UserError::after_changes)?;
    }
    shown.map(|worktree| worktree.selector()).ok_or(UserError::after_changes(unknown))
}
