//! All that a run's actions work with.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::{Mutex, mpsc};

use super::{Result, RunStore, at, control};
use crate::journal::{Checkpoint, Event, Notice, WorkerWorktree};
use crate::orca::{Client, Selector};
use crate::runtime::orca::{Session, Tabs};
use crate::runtime::{Caller, ControlServer};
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
    pub control_server: Arc<ControlServer>,
    pub tabs: Option<Tabs>,
    /// The environment that every worker gets.
    pub env: Vec<(OsString, OsString)>,
    /// A folder that holds this program.
    pub bin: PathBuf,
    /// Each checkpoint builds on the last, so taking and recording one is a single step.
    checkpointing: Mutex<()>,
    /// Held by whoever reads the user's keyboard.
    pub keyboard: Mutex<()>,
}

/// What an outer run gave to the worker that started this one.
const PER_WORKER: [&str; 4] =
    ["ORCA_FLOW_ITEM", "ORCA_FLOW_BASE_TREE", "ORCA_FLOW_BASE_COMMIT", "ORCA_FLOW_CRASH_AFTER"];

/// Where the files that agents' skills and servers add to a worktree are noted.
pub fn agent_files_record(workspace: &Workspace) -> PathBuf {
    workspace.private_dir().join("agent-files")
}

impl RunContext {
    pub fn open(setup: Setup) -> Result<(Arc<Self>, mpsc::UnboundedReceiver<Caller>)> {
        let Setup { store, workspace, run, checkpoints, orca } = setup;
        let (control_server, calls) = ControlServer::open()?;
        let control_server = Arc::new(control_server);
        control::announce(&run, control_server.address())?;
        let bin = platform::folder_with(control_server.exe(), &run.path.join("bin"))
            .map_err(at(&run.path))?;
        let objective = run.path.join("objective.md");
        files::write_atomic(&objective, &*store.state().objective).map_err(at(&objective))?;
        let origin = store.state().origin.clone();
        let head = store.state().checkpoints[0].head.clone();
        let ours = [
            ("ORCA_FLOW_ARTIFACTS", Some(workspace.artifacts_path().into())),
            ("ORCA_FLOW_OBJECTIVE_FILE", Some(objective.into())),
            ("ORCA_FLOW_RUN_DIR", Some(run.path.clone().into())),
            ("ORCA_FLOW_BASE_TREE", origin.map(|tree| tree.as_str().into())),
            ("ORCA_FLOW_BASE_COMMIT", head.map(|commit| commit.as_str().into())),
        ];
        let env = std::env::vars_os()
            .filter(|(name, _)| !PER_WORKER.iter().any(|ours| name == ours))
            .chain(ours.into_iter().filter_map(|(name, value)| Some((name.into(), value?))))
            .collect();
        let tabs = orca.map(|(client, worktree)| {
            Tabs::new(Session::new(&client, worktree, control_server.clone(), &store.state()))
        });
        let (checkpointing, keyboard) = (Mutex::new(()), Mutex::new(()));
        let context = Self {
            store,
            workspace,
            run,
            checkpoints,
            control_server,
            tabs,
            env,
            bin,
            checkpointing,
            keyboard,
        };
        Ok((Arc::new(context), calls))
    }

    /// Does work on the disk without holding up the loop.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let context = self.clone();
        tokio::task::spawn_blocking(move || work(&context)).await?
    }

    /// Takes a checkpoint, and records the event that `describe` makes of it.
    pub async fn with_checkpoint(
        self: &Arc<Self>,
        worker_worktree: Option<WorkerWorktree>,
        describe: impl FnOnce(&Self, Checkpoint) -> Result<Event> + Send + 'static,
    ) -> Result {
        let _alone = self.checkpointing.lock().await;
        let event = self.blocking(move |context| {
            let leave = agents::added_files(&context.agent_files(worker_worktree.as_ref()));
            describe(context, context.checkpoints.take(worker_worktree.as_ref(), &leave)?)
        });
        Ok(self.store.record(event.await?)?)
    }

    pub fn cwd<'a>(&'a self, worker_worktree: Option<&'a WorkerWorktree>) -> &'a Path {
        worker_worktree.map_or(self.workspace.root(), |worker_worktree| &worker_worktree.path)
    }

    pub fn agent_files(&self, worker_worktree: Option<&WorkerWorktree>) -> PathBuf {
        match worker_worktree.and_then(|worker_worktree| worker_worktree.path.file_name()) {
            Some(name) => self.run.path.join("agent-files").join(name),
            None => agent_files_record(&self.workspace),
        }
    }

    /// A file in the artifacts folder.
    pub fn artifact(&self, file: &str) -> PathBuf {
        self.workspace.artifacts_path().join(file)
    }

    pub fn warn(&self, warning: String) -> Result {
        Ok(self.store.record(Event::Noticed { attempt: None, notice: Notice::Warning(warning) })?)
    }

    /// Leaves the run's changes as a patch. Failing to changes nothing about the run.
    pub async fn write_patch(self: &Arc<Self>) {
        let Some((base, result)) = self.store.state().span() else { return };
        let written = self.blocking(move |context| {
            Ok(context.checkpoints.write_patch(
                &base,
                &result,
                &context.artifact("changes.patch"),
            )?)
        });
        if let Err(error) = written.await {
            errln!("warning: changes.patch was not written: {error}");
        }
    }
}
