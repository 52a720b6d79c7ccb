//! A run with `--from` or `--only` continues an earlier run's work, so its checks inherit from it.

use std::convert::Infallible;
use std::path::Path;

use fs_err as fs;

use super::context::RECORDS;
use super::{CheckSettings, Result};
use crate::journal::{self, Event, Start};
use crate::util::error::OkOrLog;
use crate::workspace::{RunDir, Workspace};

/// Sets the base to the tree that the work began on, and copies the previous run's records to
/// `records` if that folder is missing.
///
/// This base is not always [`Start::origin`], which also reaches back past a run that made commits.
pub(crate) fn inherit(
    workspace: &Workspace,
    settings: &mut CheckSettings,
    records: &Path,
) -> Result<()> {
    let own_run =
        workspace.current_run().filter(|run| Some(&run.path) == settings.run_dir.as_ref());
    let Some(own_run) = own_run else { return Ok(()) };
    let Some(own) = start_of(&own_run).filter(continues_earlier_run) else { return Ok(()) };
    // Earlier runs may have made commits, so an unmoved HEAD does not show that nothing was done.
    settings.base_commit = None;
    let is_here = |run: &&RunDir| run.worktree().is_ok_and(|path| path == workspace.root());
    let is_same_pipeline = |start: &Start| start.plan.source.name == own.plan.source.name;
    for run in
        workspace.runs()?.iter().filter(|run| run.number() < own_run.number()).filter(is_here)
    {
        let Some(earlier) = start_of(run).filter(is_same_pipeline) else { break };
        let earlier_records = run.path.join(RECORDS);
        if !records.exists() && earlier_records.exists() {
            copy_folder(&earlier_records, records)?;
        }
        // Anybody may have made the commits between two runs, so they do not count as this work.
        if earlier.base.head != own.base.head {
            break;
        }
        if let Some(tree) = &earlier.base.tree {
            settings.base = Some(tree.to_string());
        }
        if !continues_earlier_run(&earlier) {
            break;
        }
    }
    Ok(())
}

fn continues_earlier_run(start: &Start) -> bool {
    let overrides = &start.invocation.overrides;
    overrides.from.is_some() || !overrides.only.is_empty()
}

/// Returns the first event of a run, if its journal can be read.
pub(crate) fn start_of(run: &RunDir) -> Option<Start> {
    let mut start = None;
    let read = journal::replay(&run.journal(), |record| {
        if let Event::Started(first) = record.event {
            start = Some(*first);
        }
        Ok::<_, Infallible>(())
    });
    read.ok_or_log().and(start)
}

fn copy_folder(from: &Path, to: &Path) -> std::io::Result<()> {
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
