//! Lists the runs of the repository or of one worktree, and deletes old ones.

use std::cmp::Reverse;
use std::path::PathBuf;

use serde::Serialize;

use super::{Questions, Result, RunHistory};
use crate::engine::status::{self, RunStatus};
use crate::util::error::{OkOrLog, UserError};
use crate::workspace::{KitRun, RunDir, Workspace};

const MAX_EARLIER_RUNS: usize = 10;
/// How many of the repository's runs are searched for the runs of this worktree.
const MAX_SEARCHED: usize = 200;

/// A run on the disk, made by orca-flow or by the Node kit.
pub(crate) enum StoredRun {
    Own(RunDir),
    Kit(Box<KitRun>),
}

/// One run, as a list shows it.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RunRow {
    /// `None` for the kit's last run, which has no folder in the history yet.
    pub id: Option<String>,
    /// The kit has names of its own for a run's status.
    #[serde(rename = "verdict")]
    pub status: String,
    pub objective: String,
    pub config: String,
    /// In epoch milliseconds.
    pub started_at: Option<i64>,
    pub succeeded: usize,
    pub total: usize,
    pub worktree: Option<PathBuf>,
    /// The run's artifacts are in this worktree now.
    pub current: bool,
    /// The Node kit made the run.
    pub kit: bool,
    /// Why the run's journal cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// Returns all runs, newest first. No journal is read.
pub(crate) fn all(here: &Workspace) -> Result<Vec<StoredRun>> {
    let mut runs: Vec<_> = here.runs()?.into_iter().map(StoredRun::Own).collect();
    runs.extend(here.kit_runs()?.into_iter().map(|run| StoredRun::Kit(Box::new(run))));
    runs.sort_by_cached_key(|run| match run {
        StoredRun::Own(run) => Reverse(run.number()),
        StoredRun::Kit(run) => Reverse(run.number().unwrap_or(u64::MAX)),
    });
    Ok(runs)
}

impl StoredRun {
    pub(crate) fn row(&self, here: &Workspace) -> RunRow {
        match self {
            Self::Own(run) => own_row(here, run),
            Self::Kit(run) => RunRow {
                id: run.id.clone(),
                status: run.verdict.clone(),
                objective: run.objective.clone(),
                config: run.config.clone(),
                started_at: run.started_at,
                succeeded: run.succeeded.len(),
                total: run.total,
                worktree: Some(here.root().to_owned()),
                current: run.id.is_none(),
                kit: true,
                error: None,
            },
        }
    }
}

fn own_row(here: &Workspace, run: &RunDir) -> RunRow {
    let mut row = RunRow {
        id: Some(run.id.clone()),
        worktree: run.worktree().ok_or_log(),
        current: here.current_run().as_ref() == Some(run),
        ..RunRow::default()
    };
    match RunHistory::read(run.clone()) {
        Ok(history) => {
            row.status = history.status(here).name().into();
            row.objective = history.state.objective.to_string();
            row.config = history.state.plan.source.name.clone();
            row.started_at = Some(history.state.started_at);
            (row.succeeded, row.total) = status::progress(&history.state);
        }
        Err(error) => (row.status, row.error) = ("unreadable".into(), Some(error.to_string())),
    }
    row
}

/// Returns the worktree's latest readable runs and their rows, with the current run first.
pub(crate) fn earlier(here: &Workspace) -> Result<(Vec<StoredRun>, Vec<RunRow>)> {
    let current = here.current_run();
    let is_here = |run: &RunDir| run.worktree().is_ok_and(|worktree| worktree == here.root());
    let others = here.runs()?.into_iter().take(MAX_SEARCHED);
    let others = others.filter(|run| Some(run) != current.as_ref() && is_here(run));
    let with_row = |run: StoredRun| {
        let row = run.row(here);
        (run, row)
    };
    let own = current.iter().cloned().chain(others).map(StoredRun::Own).map(with_row);
    let mut listed: Vec<_> =
        own.filter(|(_, row)| row.error.is_none()).take(MAX_EARLIER_RUNS).collect();
    if listed.len() < MAX_EARLIER_RUNS {
        listed.extend(here.kit_runs()?.into_iter().map(|run| with_row(StoredRun::Kit(run.into()))));
    }
    Ok(listed.into_iter().take(MAX_EARLIER_RUNS).unzip())
}

/// Returns the unfinished earlier run that the person picks, if they pick one.
pub(super) fn choose(here: &Workspace, person: &dyn Questions) -> Result<Option<StoredRun>> {
    // A live run holds the lock, so any choice would be refused afterwards.
    if here.current_run().is_some_and(|run| here.coordinator_alive(&run)) {
        return Ok(None);
    }
    let (mut runs, rows) = earlier(here)?;
    let is_unfinished = |row: &RunRow| row.status != RunStatus::Succeeded.name();
    if rows.iter().any(is_unfinished)
        && let Some(index) = person.pick_earlier_run(&rows)
        && rows.get(index).is_some_and(is_unfinished)
    {
        return Ok(Some(runs.swap_remove(index)));
    }
    Ok(None)
}

/// Deletes the runs that are older than the newest `keep`, and returns their ids. A dry run only
/// returns the ids. `on_kept` gets the id of each old run that must stay, and the reason.
pub(crate) fn prune(
    here: &Workspace,
    keep: usize,
    is_dry_run: bool,
    on_kept: impl Fn(&str, &str),
) -> Result<Vec<String>> {
    let (mut own_runs, mut kit_runs) = (Vec::new(), Vec::new());
    for run in all(here)?.into_iter().skip(keep) {
        match run {
            StoredRun::Own(run) => match here.in_use(&run)? {
                Some(reason) => on_kept(&run.id, reason),
                None => own_runs.push(run),
            },
            StoredRun::Kit(run) => kit_runs.push(run),
        }
    }
    let mut deleted: Vec<&RunDir> = own_runs.iter().collect();
    if !is_dry_run {
        // A run that has come into use meanwhile stays.
        deleted = here.prune(&own_runs).map_err(UserError::after_changes)?;
        for run in &kit_runs {
            here.prune_kit(run).map_err(UserError::after_changes)?;
        }
    }
    let kit_ids = kit_runs.into_iter().filter_map(|run| run.id);
    Ok(deleted.iter().map(|run| run.id.clone()).chain(kit_ids).collect())
}
