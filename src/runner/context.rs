//! Everything that the actions of a run share.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::{Mutex, mpsc};

use super::{Error, Result, RunStore, control};
use crate::engine::{Attempt, Role, State};
use crate::journal::{Checkpoint, Event, Notice, Tab, WorkerWorktree};
use crate::model::AttemptId;
use crate::orca::{Client, Selector};
use crate::report::{Reporter, TerminalGuard};
use crate::runtime::local::LocalLaunchers;
use crate::runtime::orca::{Session, Tabs};
use crate::runtime::{ControlServer, Link, TurnDir};
use crate::util::blocking::unblock;
use crate::util::files;
use crate::workspace::{Checkpoints, RunDir, Workspace};
use crate::{agents, platform};

/// What a run is driven with. The caller holds the worktree's lock.
pub struct Setup {
    pub store: RunStore,
    pub workspace: Workspace,
    pub run: RunDir,
    pub checkpoints: Checkpoints,
    /// `None` on the local runtime.
    pub orca: Option<(Client, Selector)>,
}

pub(super) struct RunContext {
    pub store: RunStore,
    pub workspace: Workspace,
    pub run: RunDir,
    pub checkpoints: Checkpoints,
    pub launchers: LocalLaunchers,
    /// `None` on the local runtime.
    pub tabs: Option<Tabs>,
    /// The environment that every worker gets.
    pub env: Vec<(OsString, OsString)>,
    /// A folder that holds this program.
    pub bin: PathBuf,
    /// Each checkpoint builds on the last, so this lock is held from taking one to recording it.
    checkpointing: Mutex<()>,
    /// Held by the task that reads the user's keyboard.
    pub keyboard: Mutex<()>,
}

/// If a worker of another run started this run, these variables were meant for that worker only.
const NOT_INHERITED: [&str; 4] =
    ["ORCA_FLOW_ITEM", "ORCA_FLOW_BASE_TREE", "ORCA_FLOW_BASE_COMMIT", "ORCA_FLOW_CRASH_AFTER"];

/// Returns the place that lists the files which agents' skills and servers add to a worktree.
pub(crate) fn agent_files_record(workspace: &Workspace) -> PathBuf {
    workspace.private_dir().join("agent-files")
}

pub(super) fn role_of<'a>(run: &'a State, attempt: &Attempt) -> Result<Role<'a>> {
    run.role(&attempt.unit).ok_or_else(|| Error::NotInPlan(attempt.unit.clone()))
}

/// Returns the folder of the attempt's current worker.
pub(super) fn turn_dir(run: &RunDir, attempt: &Attempt) -> TurnDir {
    TurnDir::of(&run.attempt(&attempt.unit, attempt.number), attempt.launch)
}

impl RunContext {
    /// Blocks while it writes the run's files. Also returns the channel of people's commands.
    pub(crate) fn open(setup: Setup) -> Result<(Arc<Self>, mpsc::UnboundedReceiver<Link>)> {
        let Setup { store, workspace, run, checkpoints, orca } = setup;
        let state = store.state();
        let (control_server, callers) = ControlServer::open()?;
        let control_server = Arc::new(control_server);
        let address = control_server.address.as_os_str().as_encoded_bytes();
        files::write_atomic(&run.path.join(control::ADDRESS_FILE), address)?;
        let bin = platform::folder_with(&control_server.exe, &run.path.join("bin"))?;
        let objective = run.path.join("objective.md");
        files::write_atomic(&objective, &*state.objective)?;

        let mut env: Vec<_> = std::env::vars_os().collect();
        env.retain(|(name, _)| !NOT_INHERITED.iter().any(|excluded| name == excluded));
        env.push(("ORCA_FLOW_ARTIFACTS".into(), workspace.artifacts_path().into()));
        env.push(("ORCA_FLOW_OBJECTIVE_FILE".into(), objective.into()));
        env.push(("ORCA_FLOW_RUN_DIR".into(), run.path.clone().into()));
        if let Some(tree) = &state.origin {
            env.push(("ORCA_FLOW_BASE_TREE".into(), tree.as_str().into()));
        }
        if let Some(commit) = &state.checkpoints[0].head {
            env.push(("ORCA_FLOW_BASE_COMMIT".into(), commit.as_str().into()));
        }
        let tabs = orca.map(|(client, worktree)| {
            let own_env = std::env::vars_os().collect();
            let redactor = agents::redactor(state.plan.mcp_servers.values(), &own_env);
            let (server, earlier) = (control_server.clone(), state.binding.as_ref());
            Tabs::new(Session::new(&client, worktree, server, &state.objective, earlier, redactor))
        });
        drop(state);
        let context = Self {
            store,
            workspace,
            run,
            checkpoints,
            launchers: LocalLaunchers::new(control_server),
            tabs,
            env,
            bin,
            checkpointing: Mutex::default(),
            keyboard: Mutex::default(),
        };
        Ok((Arc::new(context), callers))
    }

    /// Does `work` on another thread, so that the async thread stays free.
    pub(crate) async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let context = self.clone();
        unblock(move || work(&context)).await
    }

    pub(crate) fn record(&self, event: Event) -> Result {
        Ok(self.store.record(event)?)
    }

    pub(crate) fn notice(&self, attempt: AttemptId, notice: Notice) -> Result {
        self.record(Event::Noticed { attempt: Some(attempt), notice })
    }

    pub(crate) fn warn(&self, warning: String) -> Result {
        self.record(Event::Noticed { attempt: None, notice: Notice::Warning(warning) })
    }

    /// Waits until all recorded events are on the disk.
    pub(crate) async fn sync(self: &Arc<Self>) -> Result {
        Ok(self.blocking(|context| context.store.sync()).await?)
    }

    /// Keeps the console off the terminal until the result is dropped.
    pub(crate) async fn borrow_terminal(self: &Arc<Self>) -> Option<TerminalGuard> {
        self.blocking(|context| context.store.with_reporter(Reporter::lend_terminal)).await
    }

    /// Records the event that `make_event` returns. `make_event` runs on another thread, and may
    /// call [`RunContext::take_checkpoint`].
    pub(crate) async fn record_with_checkpoint(
        self: &Arc<Self>,
        make_event: impl FnOnce(&Self) -> Result<Event> + Send + 'static,
    ) -> Result {
        let _lock = self.checkpointing.lock().await;
        self.record(self.blocking(make_event).await?)
    }

    /// Takes a checkpoint without the files that were added for agents' skills and servers.
    pub(crate) fn take_checkpoint(&self, worktree: Option<&WorkerWorktree>) -> Result<Checkpoint> {
        Ok(self.checkpoints.take(worktree, &agents::added_files(&self.agent_files(worktree)))?)
    }

    pub(crate) fn cwd<'a>(&'a self, worktree: Option<&'a WorkerWorktree>) -> &'a Path {
        worktree.map_or(self.workspace.root(), |worktree| &worktree.path)
    }

    pub(crate) fn agent_files(&self, worktree: Option<&WorkerWorktree>) -> PathBuf {
        match worktree.and_then(|worktree| worktree.path.file_name()) {
            Some(name) => self.run.path.join("agent-files").join(name),
            None => agent_files_record(&self.workspace),
        }
    }

    /// Returns the path of a file in the artifacts folder.
    pub(crate) fn artifact(&self, file: &str) -> PathBuf {
        self.workspace.artifacts_path().join(file)
    }

    /// Returns the attempt's tab, if it has one and the run is still on Orca.
    pub(crate) fn tab_of<'a>(&'a self, attempt: &'a Attempt) -> Option<(&'a Tabs, &'a Tab)> {
        Some((self.tabs.as_ref()?, attempt.tab.as_ref()?))
    }

    /// Saves the run's changes as a patch. A failure does not change the run's outcome.
    pub(crate) async fn write_patch(self: &Arc<Self>) {
        let Some((base, result)) = self.store.state().span() else { return };
        let patch = self.artifact("changes.patch");
        let written =
            self.blocking(move |context| context.checkpoints.write_patch(&base, &result, &patch));
        if let Err(error) = written.await {
            errln!("warning: changes.patch was not written: {error}");
        }
    }
}
