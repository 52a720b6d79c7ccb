//! Brings a run's result into a checkout.

use super::{Result, RunHistory};
use crate::engine::status::RunStatus;
use crate::git::{DiffStat, TreeId};
use crate::util::error::UserError;
use crate::workspace::{Applied, Workspace};

pub(crate) struct Request {
    /// Whether to accept a run that has not succeeded.
    pub unfinished: bool,
    /// Whether to include the edits made in the run's worktree after the run stopped.
    pub with_edits: bool,
}

pub(crate) enum ApplyOutcome {
    /// These files conflict, so nothing was changed.
    Conflict(Vec<String>),
    RunChangedNothing,
    AlreadyApplied,
    Applied(DiffStat),
}

pub(crate) struct Report {
    pub outcome: ApplyOutcome,
    /// The run's worktree has later edits that were not taken.
    pub left_out_edits: bool,
}

pub(crate) fn apply(here: &Workspace, history: &RunHistory, request: &Request) -> Result<Report> {
    let id = &history.run.id;
    let (base, mut result) = history.span()?;
    let _lock = here.lock_for_new_run("apply")?;
    let status = history.status(here);
    if status != RunStatus::Succeeded && !request.unfinished {
        let command = history.command(&["apply", "--unfinished"]);
        let refusal = UserError::new(format!("run {id} has not succeeded ({})", status.name()));
        return Err(refusal.hint(format!("to take its work as it stands, type: {command}")));
    }
    let present = present_tree_of_run(here, history)?;
    if request.with_edits {
        let needs = format!("run {id} to be at rest in a worktree other than this one");
        result = present.as_ref().ok_or(UserError::new(format!("--with-edits needs {needs}")))?;
    }

    let checkpoints = history.checkpoints(here)?;
    let outcome = match checkpoints.apply(here, base, result)? {
        Applied::Conflict(files) => ApplyOutcome::Conflict(files),
        Applied::Done { .. } if base == result => ApplyOutcome::RunChangedNothing,
        Applied::Done { before, after } if before == after => ApplyOutcome::AlreadyApplied,
        Applied::Done { before, after } => ApplyOutcome::Applied(
            checkpoints.diffstat(&before, &after).map_err(UserError::after_changes)?,
        ),
    };
    let left_out_edits = present.as_ref().is_some_and(|present| present != result);
    Ok(Report { outcome, left_out_edits })
}

/// Returns the present tree of the run's worktree. Returns `None` if that worktree is this one,
/// is gone, is still being worked in, or has been used by a later run.
fn present_tree_of_run(here: &Workspace, history: &RunHistory) -> Result<Option<TreeId>> {
    let run = &history.run;
    let Ok(there) = here.workspace_of(run) else { return Ok(None) };
    let is_active = here.is_active(run);
    if is_active || there.root() == here.root() || there.current_run().as_ref() != Some(run) {
        return Ok(None);
    }
    Ok(Some(history.checkpoints(&there)?.present_tree(None)?))
}
