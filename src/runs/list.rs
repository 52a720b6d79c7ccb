//! Lists the repository's runs, and deletes old ones.

use std::cmp::Reverse;
use std::path::PathBuf;

use serde::Serialize;

use super::earlier::StoredRun;
use super::{Result, RunHistory};
use crate::engine::status;
use crate::util::error::{OkOrLog, UserError};
use crate::workspace::{KitRun, RunDir, Workspace};

/// One run, as `orca-flow runs` lists it.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RunRow {
    /// `None` for the kit's last run, which has no folder in the history yet.
    pub id: Option<String>,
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

impl RunRow {
    pub(crate) fn read(here: &Workspace, run: StoredRun) -> Self {
        match run {
            StoredRun::Own(run) => Self::of_own_run(here, run),
            StoredRun::Kit(run) => Self::of_kit_run(here, *run),
        }
    }

    fn of_own_run(here: &Workspace, run: RunDir) -> Self {
        let row = Self {
            id: Some(run.id.clone()),
            worktree: run.worktree().ok_or_log(),
            current: here.current_run().as_ref() == Some(&run),
            ..Self::default()
        };
        let history = match RunHistory::read(run) {
            Ok(history) => history,
            Err(error) => {
                return Self { status: "unreadable".into(), error: Some(error.to_string()), ..row };
            }
        };
        let (succeeded, total) = status::progress(&history.state);
        Self {
            status: history.status(here).name().into(),
            objective: history.state.objective.to_string(),
            config: history.state.plan.source.name.clone(),
            started_at: Some(history.state.started_at),
            succeeded,
            total,
            ..row
        }
    }

    fn of_kit_run(here: &Workspace, run: KitRun) -> Self {
        Self {
            current: run.id.is_none(),
            id: run.id,
            status: run.verdict,
            objective: run.objective,
            config: run.config,
            started_at: run.started_at,
            succeeded: run.succeeded.len(),
            total: run.total,
            worktree: Some(here.root().to_owned()),
            kit: true,
            error: None,
        }
    }
}

/// The old runs that `runs --prune` would delete.
#[derive(Default)]
pub(crate) struct Pruning {
    /// The ids of old runs that must stay, each with the reason.
    pub kept: Vec<(String, &'static str)>,
    own_runs: Vec<RunDir>,
    kit_runs: Vec<KitRun>,
}

impl Pruning {
    /// Finds the runs that are older than the newest `keep`. Changes nothing.
    pub(crate) fn find(here: &Workspace, keep: usize) -> Result<Self> {
        let mut pruning = Self::default();
        for run in all(here)?.into_iter().skip(keep) {
            match run {
                StoredRun::Own(run) => match here.in_use(&run)? {
                    Some(reason) => pruning.kept.push((run.id, reason)),
                    None => pruning.own_runs.push(run),
                },
                StoredRun::Kit(run) => pruning.kit_runs.push(*run),
            }
        }
        Ok(pruning)
    }

    pub(crate) fn ids(&self) -> Vec<&String> {
        self.ids_with_kit_runs(self.own_runs.iter().collect())
    }

    /// Deletes the runs and returns their ids. A run that has come into use meanwhile stays.
    pub(crate) fn delete(&self, here: &Workspace) -> Result<Vec<&String>> {
        let deleted = here.prune(&self.own_runs).map_err(UserError::after_changes)?;
        for run in &self.kit_runs {
            here.prune_kit(run).map_err(UserError::after_changes)?;
        }
        Ok(self.ids_with_kit_runs(deleted))
    }

    fn ids_with_kit_runs<'a>(&'a self, own_runs: Vec<&'a RunDir>) -> Vec<&'a String> {
        let kit_ids = self.kit_runs.iter().filter_map(|run| run.id.as_ref());
        own_runs.into_iter().map(|run| &run.id).chain(kit_ids).collect()
    }
}
