//! What `run` and `resume` share: making way for a run, and coordinating it to its end.

use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use super::past::RunHistory;
use super::run::Watching;
use crate::agents;
use crate::engine::State;
use crate::journal::{Event, Finish, Journal};
use crate::orca::{Client, Selector};
use crate::report::{Options, notify};
use crate::runner::{self, RunStore, Setup};
use crate::util::input;
use crate::workspace::{Checkpoints, Files, Lock, RunDir, Workspace};

/// A run that is ready to go.
pub struct Coordination {
    pub journal: Journal,
    pub state: State,
    /// `Started` or `Resumed`.
    pub first: Event,
    pub workspace: Workspace,
    pub run: RunDir,
    pub checkpoints: Checkpoints,
    pub orca: Option<(Client, Selector)>,
    pub watching: Watching,
    pub orca_dir: Option<PathBuf>,
    pub lock: Lock,
}

impl Coordination {
    pub async fn run(self) -> Result<Exit> {
        let Self { workspace, run, checkpoints, orca, watching, lock: _lock, .. } = self;
        let store = RunStore::new(self.journal, self.state);
        store.record(self.first)?;
        store.sync()?;

        let (notify, warnings) = notify::load(self.orca_dir.as_deref(), workspace.main_checkout());
        warnings.iter().for_each(|warning| errln!("warning: {warning}"));
        let open_page =
            store.state().plan.open_status && !watching.no_open_status && input::is_terminal();
        store.report(Options {
            workspace: workspace.clone(),
            run: run.clone(),
            json: watching.json,
            open_page,
            notify,
        });
        Ok(match runner::drive(Setup { store, workspace, run, checkpoints, orca }).await {
            Ok(Finish::Succeeded) => Exit::Done,
            Ok(Finish::Failed | Finish::Unknown) => Exit::Failed,
            Ok(Finish::Paused | Finish::StillRunning | Finish::OverBudget) => Exit::Paused,
            Ok(Finish::Interrupted) => Exit::Interrupted,
            Err(error) => {
                errln!("error: {error}. Nothing is lost: go on with `orca-flow resume`");
                Exit::Paused
            }
        })
    }
}

/// Takes out of the worktree what dead workers' skills and servers added to it.
pub fn heal(workspace: &Workspace) -> Result<()> {
    Ok(agents::heal(workspace.root(), &runner::agent_files_record(workspace))?)
}

/// Moves the worktree's current run into its history, and gives it if its journal can be read.
pub fn archive_current(workspace: &Workspace, inherit: bool) -> Result<Option<RunHistory>> {
    let current = workspace.current_run();
    let past = current.clone().and_then(|run| RunHistory::read(run).ok());
    let unknown = Files::new();
    let written = past.as_ref().map_or(&unknown, |past| &past.state.written);
    workspace.archive(current.as_ref().map(|run| (run, written)), inherit)?;
    Ok(past)
}
