//! The earlier runs of a worktree, which a person may resume instead of starting a new run.

use super::{Questions, Result, RunHistory};
use crate::engine::status::{self, RunStatus};
use crate::util::error::OkOrLog;
use crate::workspace::{KitRun, RunDir, Workspace};

const MAX_LISTED: usize = 10;
/// How many of the repository's runs are searched for the runs of this worktree.
const MAX_SEARCHED: usize = 200;

/// A run on the disk, made by orca-flow or by the Node kit.
pub(crate) enum StoredRun {
    Own(RunDir),
    Kit(Box<KitRun>),
}

pub(crate) struct EarlierRun {
    run: StoredRun,
    /// `None` for the worktree's current run.
    pub id: Option<String>,
    pub objective: String,
    pub passed_steps: usize,
    pub total_steps: usize,
    /// The kit has names of its own for a run's status.
    pub status: String,
}

impl EarlierRun {
    fn has_succeeded(&self) -> bool {
        self.status == RunStatus::Succeeded.name()
    }
}

/// Returns the worktree's latest runs, with the current run first.
pub(crate) fn list(workspace: &Workspace) -> Result<Vec<EarlierRun>> {
    let current = workspace.current_run();
    let is_here = |run: &RunDir| run.worktree().is_ok_and(|worktree| worktree == workspace.root());
    let others = workspace.runs()?.into_iter().take(MAX_SEARCHED);
    let others = others.filter(|run| Some(run) != current.as_ref() && is_here(run));
    let readable = current.iter().cloned().chain(others);
    let readable = readable.filter_map(|run| RunHistory::read(run).ok_or_log());

    let mut listed = Vec::new();
    for history in readable.take(MAX_LISTED) {
        let (passed_steps, total_steps) = status::progress(&history.state);
        let is_current = Some(&history.run) == current.as_ref();
        listed.push(EarlierRun {
            id: if is_current { None } else { Some(history.run.id.clone()) },
            objective: history.state.objective.to_string(),
            passed_steps,
            total_steps,
            status: history.status(workspace).name().into(),
            run: StoredRun::Own(history.run),
        });
    }
    if listed.len() < MAX_LISTED {
        let kit_runs = workspace.kit_runs()?.into_iter().take(MAX_LISTED - listed.len());
        listed.extend(kit_runs.map(|run| EarlierRun {
            id: run.id.clone(),
            objective: run.objective.clone(),
            passed_steps: run.succeeded.len(),
            total_steps: run.total,
            status: run.verdict.clone(),
            run: StoredRun::Kit(Box::new(run)),
        }));
    }
    Ok(listed)
}

/// Returns the unfinished run that the person picks, if they pick one.
pub(super) fn choose(workspace: &Workspace, person: &dyn Questions) -> Result<Option<StoredRun>> {
    // A live run holds the lock, so any choice would be refused afterwards.
    if workspace.current_run().is_some_and(|run| workspace.coordinator_alive(&run)) {
        return Ok(None);
    }
    let listed = list(workspace)?;
    if listed.iter().all(EarlierRun::has_succeeded) {
        return Ok(None);
    }
    let picked = person.pick_earlier_run(&listed).and_then(|index| listed.into_iter().nth(index));
    Ok(picked.filter(|earlier| !earlier.has_succeeded()).map(|earlier| earlier.run))
}
