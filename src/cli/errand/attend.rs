//! The hidden command that carries out an order: it starts the errand's run, or goes on with it.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::batch::job::{self, JobDir, JobId, JobRequest, Revive, Start};
use crate::cli::host::{RuntimeBackend, RuntimeChoice};
use crate::cli::past::{self, RunHistory};
use crate::cli::run::{self, Watching, place};
use crate::cli::{Exit, block_on, resume};
use crate::engine::status::RunStatus;
use crate::platform;
use crate::workspace::{RunDir, Workspace};

/// The system gives no event for the end of a process that is not our child.
const LOOK_EVERY: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Args {
    errand: JobId,
}

pub fn run(args: Args) -> Result<Exit> {
    platform::leave_terminal();
    let here = past::here()?;
    let job_dir = JobDir::of(&here, &args.errand);
    let (_occupied, waited) = job_dir.occupy()?;
    let order = job_dir.order()?;
    let done = match job_dir.run() {
        Some(run) => {
            go_on(&here, &job_dir, run, if waited { Revive::Crashed } else { order.revive })
        }
        None => begin(&here, &job_dir, order),
    };
    // Notes the run, for a batch that is not there to see it.
    job_dir.run();
    if let Err(error) = &done {
        job_dir.set_refusal(&format!("{error:#}"))?;
    }
    done
}

/// A run that ends while we wait for it has had its turn.
fn go_on(here: &Workspace, job_dir: &JobDir, run: RunDir, mut revive: Revive) -> Result<Exit> {
    while here.coordinator_alive(&run) {
        revive = Revive::Crashed;
        std::thread::sleep(LOOK_EVERY);
    }
    let past = RunHistory::read(run)
        .context("its run was deleted or is damaged; start over with --new")?;
    if job_dir.is_called_off() || !revive.covers(RunStatus::of(&past.state, false)) {
        return Ok(Exit::Done);
    }
    block_on(resume::picked(here, past.run, Watching::default()))
}

fn begin(here: &Workspace, job_dir: &JobDir, order: JobRequest) -> Result<Exit> {
    let start = order.start.context("its run is not on this machine; start over with --new")?;
    let runtime = start.pipeline.runtime.map_or(RuntimeChoice::Auto, RuntimeChoice::from);
    let worktree = match job_dir.worktree() {
        _ if job_dir.is_called_off() => return Ok(Exit::Interrupted),
        Some(worktree) => worktree,
        None => prepare(here, &order.id, &start, runtime)?,
    };
    job_dir.set_worktree(&worktree)?;
    if job_dir.is_called_off() {
        return Ok(Exit::Interrupted);
    }
    let Start { objective, pipeline, .. } = start;
    let mut config = pipeline.config;
    if let Some(carried) = &pipeline.carried {
        config = Some(job_dir.unpack(carried)?.display().to_string());
        // Its skills are those of the commit, which the main checkout may not be at.
        let folder = worktree.join(PathBuf::from_iter(&carried.folder));
        std::env::set_current_dir(folder.ancestors().find(|it| it.is_dir()).unwrap_or(&worktree))?;
    }
    run::run(run::Args {
        objective: vec![objective],
        worktree: Some(format!("path:{}", worktree.display())),
        made_worktree: true,
        new: true,
        config,
        runtime,
        ..run::Args::overriding(pipeline.overrides)
    })
}

fn prepare(here: &Workspace, id: &JobId, start: &Start, runtime: RuntimeChoice) -> Result<PathBuf> {
    let (host, commit) = (RuntimeBackend::find(runtime)?, job::starting_commit(here, start)?);
    let retry = Some("run the same command again");
    let path = block_on(place::create_at(here, &host, id.as_str(), &commit, retry))?;
    Ok(dunce::canonicalize(path)?)
}
