//! `orca-flow apply`: brings a run's result into this checkout, or changes nothing.

use anyhow::{Result, bail};

use super::Exit;
use super::past::{self, RunHistory};
use crate::util::term;
use crate::workspace::{Applied, Workspace};

#[derive(clap::Args)]
pub struct Args {
    /// The run's number or id [default: the latest here]
    run: Option<String>,
    /// Take the work of a run that has not succeeded
    #[arg(long)]
    unfinished: bool,
    /// Also take the edits made in the run's worktree since the run stopped
    #[arg(long)]
    with_edits: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let here = past::here()?;
    let past = RunHistory::read(past::find(&here, args.run.as_deref())?)?;
    let id = &past.run.id;
    let (base, recorded) = past.span()?;
    let _lock = here.lock_for_new_run("apply")?;
    let verdict = past.verdict(&here);
    if verdict != "succeeded" && !args.unfinished {
        bail!(
            "run {id} has not succeeded ({verdict}); to take its work as it stands, type: {}",
            past.command(&["apply", "--unfinished"])
        );
    }
    let present = present_tree(&here, &past)?;
    let result = match &present {
        Some(present) if args.with_edits => present,
        None if args.with_edits => {
            bail!("--with-edits needs run {id} to be at rest in a worktree other than this one")
        }
        _ => recorded,
    };

    let checkpoints = past.checkpoints(&here)?;
    let root = here.root().display();
    match checkpoints.apply(&here, base, result)? {
        Applied::Conflict(files) => {
            errln!("Run {id} conflicts with {root}, so nothing was changed. The files:");
            files.iter().for_each(|file| errln!("  {}", term::one_line(file, 400)));
            errln!("Put your own changes to them aside and apply again, or merge by hand from:");
            errln!("  {}", past.command(&["diff", "--binary", "--run"]));
            return Ok(Exit::Failed);
        }
        Applied::Done { .. } if base == result => outln!("Run {id} changed no code."),
        Applied::Done { before, after } if before == after => {
            outln!("{root} already has the work of run {id}.");
        }
        Applied::Done { before, after } => {
            let stat = checkpoints.diffstat(&before, &after)?;
            outln!("Applied run {id} to {root}: {stat}. Nothing is staged or committed.");
        }
    }
    if present.as_deref().is_some_and(|present| present != result) {
        errln!("Its worktree was edited after the run; --with-edits takes those edits too.");
    }
    Ok(Exit::Done)
}

/// The run's worktree as it is now, if that is another one, at rest, and still the run's.
fn present_tree(here: &Workspace, past: &RunHistory) -> Result<Option<crate::git::TreeId>> {
    let at_rest = !here.coordinator_alive(&past.run) && !here.workers_alive(&past.run);
    let there = here.workspace_of(&past.run).ok().filter(|there| {
        at_rest && there.root() != here.root() && there.current_run().as_ref() == Some(&past.run)
    });
    there.map(|there| Ok(past.checkpoints(&there)?.present_tree(None)?)).transpose()
}
