//! What starting and resuming share: loading the config, clearing the worktree, and driving the run.

use std::path::Path;

use super::{Result, RunHistory};
use crate::journal::{Event, RunOutcome};
use crate::model::plan::{Overrides, Plan};
use crate::report::{Options, Output, notify};
use crate::runner::{self, Setup};
use crate::util::blocking::block_on;
use crate::util::error::OkOrLog;
use crate::workspace::{Files, Workspace};
use crate::{agents, config};

/// Loads a config and prints its warnings.
pub(super) fn load_config(choice: Option<&str>, cwd: &Path, overrides: &Overrides) -> Result<Plan> {
    let loaded = config::load(choice, cwd, overrides)?;
    for warning in &loaded.warnings {
        errln!("{warning}");
    }
    Ok(loaded.plan)
}

/// Records `first`, which is `Started` or `Resumed`, and drives the run until it ends or pauses.
/// The caller holds the worktree's lock.
pub(super) fn coordinate(setup: Setup, first: Event, mut output: Output) -> Result<RunOutcome> {
    let Setup { store, workspace, run, .. } = &setup;
    store.record(first)?;
    store.sync()?;

    let orca_dir = config::orca_dir(&store.state().invocation.typed_in);
    let (notify, warnings) = notify::load(orca_dir.as_deref(), workspace.main_checkout());
    for warning in warnings {
        errln!("warning: {warning}");
    }
    output.may_open_page &= store.state().plan.open_status;
    let (workspace, run) = (workspace.clone(), run.clone());
    store.report(Options { workspace, run, output, notify });
    Ok(block_on(runner::drive(setup)).unwrap_or_else(|error| {
        errln!("error: {error}. Nothing is lost: go on with `orca-flow resume`");
        RunOutcome::Paused
    }))
}

/// Removes the skills and MCP servers that dead workers left in the worktree.
pub(super) fn remove_agent_leftovers(workspace: &Workspace) -> Result<()> {
    Ok(agents::remove_leftovers(workspace.root(), &runner::agent_files_record(workspace))?)
}

/// Moves the worktree's current run into the history. Returns that run if its journal can be read.
pub(super) fn archive_current(workspace: &Workspace, inherit: bool) -> Result<Option<RunHistory>> {
    let current = workspace.current_run();
    let history = current.clone().and_then(|run| RunHistory::read(run).ok_or_log());
    let no_files = Files::new();
    let written = history.as_ref().map_or(&no_files, |history| &history.state.written);
    workspace.archive(current.as_ref().map(|run| (run, written)), inherit)?;
    Ok(history)
}
