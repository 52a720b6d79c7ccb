//! The disk work of a step that fans out: merging its parts, joining their reports, tidying up.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::context::RunContext;
use super::{Result, at};
use crate::engine::Role;
use crate::journal::Event;
use crate::model::plan::StepId;
use crate::model::{Part, UnitId};
use crate::util::term;
use crate::workspace::{Discard, Merge, Removal};

pub(super) async fn merge(context: &Arc<RunContext>, unit: &UnitId) -> Result {
    let worker_worktree =
        context.store.state().unit(unit).and_then(|unit| unit.worker_worktree.clone());
    let merged = context.blocking(|context| {
        Ok(worker_worktree
            .map(|worker_worktree| context.checkpoints.merge_worker_worktree(&worker_worktree))
            .transpose()?)
    });
    let unit = unit.clone();
    if let Some(Merge::Conflict { files, worker_worktree }) = merged.await? {
        return Ok(context.store.record(Event::Conflicted { unit, files, worker_worktree })?);
    }
    context.with_checkpoint(None, |_, after| Ok(Event::Merged { unit, after: Some(after) })).await
}

pub(super) async fn gather(context: &Arc<RunContext>, id: &StepId) -> Result {
    let (writes, label, sections) = {
        let run = context.store.state();
        let Some((step, state)) = run.step(id) else { return Ok(()) };
        let sections = state.units.iter().filter_map(|unit| {
            let heading = match unit.part {
                Part::Item(n) => format!(
                    "Item {n}: {}",
                    term::one_line(state.items().get(n as usize - 1)?.text.lines().next()?, 200)
                ),
                Part::Candidate(n) if state.winner == Some(n) => {
                    format!("Candidate {n}, which was kept")
                }
                Part::Candidate(n) if state.winner.is_none() => format!("Candidate {n}"),
                Part::Check(n) if state.winner.is_none() => format!("The check of candidate {n}"),
                Part::Judge => "Why it was picked".into(),
                _ => return None,
            };
            Some((heading, context.artifact(&Role { step, part: unit.part }.artifact())))
        });
        (
            step.writes.clone(),
            format!("before-{id}-{}", run.attempts.len()),
            sections.collect::<Vec<_>>(),
        )
    };
    context
        .blocking(move |context| {
            context.checkpoints.mend()?;
            context.checkpoints.set_aside(&writes, &label)?;
            let artifact = context.artifact(&writes);
            join(&artifact, &sections).map_err(at(artifact))
        })
        .await?;
    let step = id.clone();
    context.with_checkpoint(None, |_, after| Ok(Event::Gathered { step, after })).await
}

fn join(artifact: &Path, sections: &[(String, PathBuf)]) -> io::Result<()> {
    let mut joined = File::create(artifact)?;
    for (heading, report) in sections {
        if let Ok(mut report) = File::open(report) {
            write!(joined, "# {heading}\n\n")?;
            io::copy(&mut report, &mut joined)?;
            joined.write_all(b"\n\n")?;
        }
    }
    Ok(())
}

pub(super) async fn tidy(context: &Arc<RunContext>, path: &Path) -> Result {
    let worker_worktree = context
        .store
        .state()
        .leftovers
        .iter()
        .find(|worker_worktree| worker_worktree.path == path)
        .cloned();
    let removal = context.blocking(|context| {
        Ok(worker_worktree
            .map(|worker_worktree| {
                context.checkpoints.remove_worker_worktree(&worker_worktree, Discard::KeepingRef)
            })
            .transpose()?)
    });
    let name = path.file_name().unwrap_or_default().display();
    match removal.await {
        Ok(Some(Removal::Removed) | None) => {}
        Ok(Some(Removal::Saved(saved))) => {
            context.warn(format!("the work of {name} was not merged; it is kept as {saved}"))?
        }
        Ok(Some(Removal::Kept)) => context.warn(format!(
            "{} stays, because it holds work that is nowhere else",
            path.display()
        ))?,
        // A folder that is left over is no reason to stop a run.
        Err(error) => context.warn(format!("{} could not be removed: {error}", path.display()))?,
    }
    Ok(context.store.record(Event::Tidied { path: path.into() })?)
}
