//! A run with `--from` or `--only` goes on with an earlier run's work, and so do its checks.

use std::fs;
use std::path::Path;

use super::{Result, Setting, Stop};
use crate::journal::{self, Event, Start};
use crate::workspace::{RunDir, Workspace};

/// Gives `setting` the tree that the work really began on, and gives a run that has no `records`
/// yet those of the run before it.
pub fn inherit(workspace: &Workspace, setting: &mut Setting, records: &Path) -> Result<()> {
    let own = workspace.current_run().filter(|run| Some(&run.path) == setting.run_dir.as_ref());
    let Some((own, mut later)) = own.and_then(|run| Some((run.number(), start_of(&run)?))) else {
        return Ok(());
    };
    if !goes_on(&later) {
        return Ok(());
    }
    // Earlier runs may have made commits, so an unmoved HEAD no longer means that nothing was done.
    setting.base_commit = None;
    let is_here = |run: &&RunDir| run.worktree().is_ok_and(|path| path == workspace.root());
    for run in workspace.runs()?.iter().filter(|run| run.number() < own).filter(is_here) {
        let same_pipeline = |start: &Start| start.plan.source.name == later.plan.source.name;
        let Some(earlier) = start_of(run).filter(same_pipeline) else { break };
        let theirs = run.path.join(super::context::RECORDS);
        if !records.exists() && theirs.exists() {
            copy(&theirs, records).map_err(Stop::at(records))?;
        }
        // Commits made between the runs may be anybody's, and are not counted as this work.
        if earlier.base.head == later.base.head && earlier.base.tree.is_some() {
            setting.base = earlier.base.tree.as_ref().map(ToString::to_string);
        }
        if !goes_on(&earlier) || earlier.base.head != later.base.head {
            break;
        }
        later = earlier;
    }
    Ok(())
}

fn goes_on(start: &Start) -> bool {
    let overrides = &start.invocation.overrides;
    overrides.from.is_some() || !overrides.only.is_empty()
}

pub fn start_of(run: &RunDir) -> Option<Start> {
    let mut start = None;
    let read = journal::read(&run.journal(), |record| {
        if let Event::Started(first) = record.event {
            start = Some(*first);
        }
        Ok(())
    });
    read.ok().and(start)
}

fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    for entry in walkdir::WalkDir::new(from) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
        if entry.file_type().is_dir() {
            fs::create_dir(&target)?;
        } else {
            fs::copy(entry.path(), &target)?;
        }
    }
    Ok(())
}
