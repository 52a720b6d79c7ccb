//! The disk work for items and candidates: merging their work, joining their reports, and
//! removing their worktrees.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fs_err::File;

use super::Result;
use super::context::RunContext;
use crate::engine::{Role, StepState};
use crate::journal::Event;
use crate::model::plan::StepId;
use crate::model::{UnitId, UnitKind};
use crate::util::error::OkOrLog;
use crate::util::term;
use crate::workspace::{Merge, Removal};

pub(super) async fn merge(context: &Arc<RunContext>, unit: &UnitId) -> Result {
    let worktree = context.store.state().unit(unit).and_then(|unit| unit.worker_worktree.clone());
    let unit = unit.clone();
    if let Some(worktree) = worktree {
        let merged =
            context.blocking(move |context| context.checkpoints.merge_worker_worktree(&worktree));
        if let Merge::Conflict { files, worker_worktree } = merged.await? {
            return context.record(Event::Conflicted { unit, files, worker_worktree });
        }
    }
    let make_event = |context: &RunContext| {
        Ok(Event::Merged { unit, after: Some(context.take_checkpoint(None)?) })
    };
    context.record_with_checkpoint(make_event).await
}

/// Joins the reports of a step's units into the step's artifact.
pub(super) async fn gather(context: &Arc<RunContext>, id: &StepId) -> Result {
    let (artifact, label, sections) = {
        let run = context.store.state();
        let Some((step, state)) = run.step(id) else { return Ok(()) };
        let sections = state.units.iter().filter_map(|unit| {
            let report = context.artifact(&Role { step, part: unit.part }.artifact());
            Some((heading(state, unit.part)?, report))
        });
        let label = format!("before-{id}-{}", run.attempts.len());
        (step.writes.clone(), label, sections.collect::<Vec<_>>())
    };
    let step = id.clone();
    let make_event = move |context: &RunContext| {
        context.checkpoints.set_aside(&artifact, &label)?;
        join_reports(&context.artifact(&artifact), &sections)?;
        Ok(Event::Gathered { step, after: context.take_checkpoint(None)? })
    };
    context.record_with_checkpoint(make_event).await
}

/// Returns the heading of a unit's report, or `None` if the report is left out.
fn heading(step: &StepState, part: UnitKind) -> Option<String> {
    Some(match part {
        UnitKind::Item(n) => {
            let first_line = step.items().get(n as usize - 1)?.text.lines().next()?;
            format!("Item {n}: {}", term::one_line(first_line, 200))
        }
        UnitKind::Candidate(n) if step.winner == Some(n) => {
            format!("Candidate {n}, which was kept")
        }
        UnitKind::Candidate(n) if step.winner.is_none() => format!("Candidate {n}"),
        UnitKind::Check(n) if step.winner.is_none() => format!("The check of candidate {n}"),
        UnitKind::Judge => "Why it was picked".into(),
        _ => return None,
    })
}

fn join_reports(artifact: &Path, sections: &[(String, PathBuf)]) -> io::Result<()> {
    let mut joined = File::create(artifact)?;
    for (heading, report) in sections {
        if let Some(mut report) = File::open(report).ok_or_log() {
            write!(joined, "# {heading}\n\n")?;
            io::copy(&mut report, &mut joined)?;
            joined.write_all(b"\n\n")?;
        }
    }
    Ok(())
}

/// Removes a worker worktree that the run does not need any more.
pub(super) async fn tidy(context: &Arc<RunContext>, path: &Path) -> Result {
    let tidied = Event::Tidied { path: path.into() };
    let worktree = context.store.state().leftovers.iter().find(|left| left.path == path).cloned();
    if let Some(worktree) = worktree {
        let removal =
            context.blocking(move |run| run.checkpoints.remove_worker_worktree(&worktree));
        let (name, path) = (path.file_name().unwrap_or_default().display(), path.display());
        let warning = match removal.await {
            Ok(Removal::Removed) => return context.record(tidied),
            Ok(Removal::Saved(at)) => {
                format!("the work of {name} was not merged; it is kept as {at}")
            }
            Ok(Removal::Kept) => {
                format!("{path} stays, because it holds work that is nowhere else")
            }
            // A folder that is left over is no reason to stop a run.
            Err(error) => format!("{path} could not be removed: {error}"),
        };
        context.warn(warning)?;
    }
    context.record(tidied)
}
