//! `orca-flow apply`: brings a run's result into this checkout, or changes nothing.

use anyhow::Result;

use super::Exit;
use crate::runs::apply::{ApplyOutcome, Request, apply};
use crate::runs::{self, RunHistory};
use crate::util::term;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run's number or id [default: the latest here]
    run: Option<String>,
    /// Take the work of a run that has not succeeded
    #[arg(long)]
    unfinished: bool,
    /// Also take the edits made in the run's worktree since the run stopped
    #[arg(long)]
    with_edits: bool,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let (here, run) = runs::find(args.run.as_deref())?;
    let history = RunHistory::read(run)?;
    let request = Request { unfinished: args.unfinished, with_edits: args.with_edits };
    let report = apply(&here, &history, &request)?;
    let (id, root) = (&history.run.id, here.root().display());
    match report.outcome {
        ApplyOutcome::Conflict(files) => {
            errln!("Run {id} conflicts with {root}, so nothing was changed. The files:");
            for file in files {
                errln!("  {}", term::one_line(&file, 400));
            }
            errln!("Put your own changes to them aside and apply again, or merge by hand from:");
            errln!("  {}", history.command(&["diff", "--binary", "--run"]));
            return Ok(Exit::Failed);
        }
        ApplyOutcome::RunChangedNothing => outln!("Run {id} changed no code."),
        ApplyOutcome::AlreadyApplied => outln!("{root} already has the work of run {id}."),
        ApplyOutcome::Applied(stat) => {
            outln!("Applied run {id} to {root}: {stat}. Nothing is staged or committed.");
        }
    }
    if report.left_out_edits {
        errln!("Its worktree was edited after the run; --with-edits takes those edits too.");
    }
    Ok(Exit::Done)
}
