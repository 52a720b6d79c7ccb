//! Which runtime a command uses, and whether it is fit for that.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::journal::RuntimeKind;
use crate::orca::{self, Client, Selector};
use crate::workspace::Workspace;

/// Orca keeps its list of a repository's worktrees for 30 s, and so misses one that git just made.
const SCAN_LIFE: Duration = Duration::from_secs(32);

const WITHOUT: &str = "or run the agents without it: --runtime local";

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum RuntimeChoice {
    /// Orca if its CLI is found, otherwise local
    #[default]
    Auto,
    /// In Orca's tabs
    Orca,
    /// Through the agents' own CLIs
    Local,
}

impl From<RuntimeKind> for RuntimeChoice {
    fn from(kind: RuntimeKind) -> Self {
        match kind {
            RuntimeKind::Orca => Self::Orca,
            RuntimeKind::Local => Self::Local,
        }
    }
}

/// Orca, or the lack of it.
pub struct RuntimeBackend(Option<Client>);

impl RuntimeBackend {
    /// Starts no process.
    pub fn find(choice: RuntimeChoice) -> Result<Self> {
        let program = if choice == RuntimeChoice::Local { None } else { orca::find()? };
        if program.is_none() && choice == RuntimeChoice::Orca {
            bail!("Orca's CLI was not found; put it on PATH or in ORCA_CLI_COMMAND, {WITHOUT}");
        }
        Ok(Self(program.map(Client::new)))
    }

    pub fn orca(&self) -> Option<&Client> {
        self.0.as_ref()
    }

    pub fn kind(&self) -> RuntimeKind {
        if self.0.is_some() { RuntimeKind::Orca } else { RuntimeKind::Local }
    }

    /// An Orca that is down is an error: a silent switch would change what agents may do.
    pub async fn check(&self) -> Result<()> {
        let Some(orca) = &self.0 else { return Ok(()) };
        let status = orca
            .status()
            .await
            .with_context(|| format!("Orca does not answer; start it, {WITHOUT}"))?;
        if !status.reachable {
            bail!("Orca is installed but not running ({}); start it, {WITHOUT}", status.state);
        }
        if !status.has_contract() {
            bail!("this Orca cannot orchestrate agents; update it, {WITHOUT}");
        }
        Ok(())
    }

    /// Orca's name for the worktree at `path`, if it readily has one.
    pub async fn look_up(&self, path: &Path) -> Option<Selector> {
        let shown = self
            .0
            .as_ref()?
            .with_patience(Default::default())
            .worktree_show(&Selector::path(path))
            .await;
        Some(shown.ok()??.selector())
    }

    /// Orca's name for a run's worktree, whose repository is registered if need be.
    pub async fn worktree(
        &self,
        workspace: &Workspace,
        known: Option<Selector>,
    ) -> Result<Option<Selector>> {
        let Some(orca) = self.0.as_ref().filter(|_| known.is_none()) else { return Ok(known) };
        let path = Selector::path(workspace.root());
        let mut shown = orca.worktree_show(&path).await?;
        if shown.is_none() && workspace.is_git() {
            orca.repo_add(workspace.main_checkout()).await?;
            errln!("[orca-flow] Added {} to Orca.", workspace.main_checkout().display());
            let began = Instant::now();
            shown = orca.worktree_show(&path).await?;
            if shown.is_none() {
                errln!("[orca-flow] Waiting for Orca to find this worktree.");
            }
            while shown.is_none() && began.elapsed() < SCAN_LIFE {
                tokio::time::sleep(Duration::from_secs(2)).await;
                shown = orca.worktree_show(&path).await?;
            }
        }
        let unknown = || {
            format!("Orca does not know {}; add it there, {WITHOUT}", workspace.root().display())
        };
        Ok(Some(shown.with_context(unknown)?.selector()))
    }
}
