//! `orca-flow stop`, `approve`, `reject` and `answer`: a word to a run from any terminal.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};

use super::{Exit, past};
use crate::engine::State;
use crate::journal::{Conclusion, Event, Finish, Journal};
use crate::runner::control::{self, Request};
use crate::workspace::{RunDir, Workspace};

/// How long a coordinator may take to open its socket, or to wind up.
const PATIENCE: Duration = Duration::from_secs(60);
const LOOK_EVERY: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
pub struct Stop {
    /// The run's number or id [default: the latest here]
    run: Option<String>,
}

#[derive(clap::Args)]
pub struct Approve {
    /// The step that waits [default: the only one]
    step: Option<String>,
    #[command(flatten)]
    run: Which,
}

#[derive(clap::Args)]
pub struct Reject {
    /// The step that waits [default: the only one]
    step: Option<String>,
    /// What to change. With words the step is revised; without, the run stops
    words: Vec<String>,
    #[command(flatten)]
    run: Which,
}

#[derive(clap::Args)]
pub struct Answer {
    /// The answer
    #[arg(required = true)]
    text: Vec<String>,
    /// The step whose worker asked [default: the one that asked first]
    #[arg(long)]
    step: Option<String>,
    #[command(flatten)]
    run: Which,
}

#[derive(clap::Args)]
struct Which {
    /// The run's number or id [default: the latest here]
    #[arg(long)]
    run: Option<String>,
}

pub fn stop(args: Stop) -> Result<Exit> {
    tell_run(args.run, Request::Stop)
}

pub fn approve(args: Approve) -> Result<Exit> {
    tell_run(args.run.run, Request::Rule { step: args.step, yes: true, words: String::new() })
}

pub fn reject(args: Reject) -> Result<Exit> {
    tell_run(
        args.run.run,
        Request::Rule { step: args.step, yes: false, words: args.words.join(" ") },
    )
}

pub fn answer(args: Answer) -> Result<Exit> {
    tell_run(args.run.run, Request::Answer { step: args.step, text: args.text.join(" ") })
}

fn tell_run(name: Option<String>, request: Request) -> Result<Exit> {
    let here = past::here()?;
    let run = past::find(&here, name.as_deref())?;
    let workspace = here.workspace_of(&run)?;
    let is_its_worker = std::env::var_os("ORCA_FLOW_RUN_DIR").is_some_and(|own| own == run.path);
    if is_its_worker && matches!(request, Request::Rule { .. }) {
        bail!("a gate is for a person: a worker cannot rule on its own run");
    }
    let resume =
        crate::platform::command_line(["orca-flow", "resume"].into_iter().chain(name.as_deref()));
    super::block_on(async {
        let (began, mut reply) = (Instant::now(), None);
        while workspace.coordinator_alive(&run) && began.elapsed() < PATIENCE {
            if reply.is_none() {
                reply = request.send(&run).await.transpose().map_err(|why| anyhow!(why))?;
            }
            if let Some(done) = reply.as_ref().filter(|_| !matches!(request, Request::Stop)) {
                outln!("{done}");
                return Ok(Exit::Done);
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
        let done = match reply {
            Some(done) if !workspace.coordinator_alive(&run) => Some(done),
            _ => without_coordinator(&workspace, &run, &request).await?,
        };
        match done {
            Some(done) => outln!("{done} Go on with: {resume}"),
            None => outln!("Run {} is not running.", run.id),
        }
        Ok(Exit::Done)
    })
}

/// What was done; `None` if there was nothing to stop.
async fn without_coordinator(
    workspace: &Workspace,
    run: &RunDir,
    request: &Request,
) -> Result<Option<String>> {
    let _lock = workspace.lock_for_resume(run, "stop, approve, reject or answer")?;
    let mut state = State::default();
    let mut journal = Journal::open(&run.journal(), |record| state.apply(&record))?;
    let (mut event, done) = request.event(&state).map_err(|why| anyhow!(why))?;
    if matches!(request, Request::Stop) {
        let was_at_rest = state.conclusion.is_some() && !workspace.workers_alive(run);
        // Even then a worker may have outlived a launcher that was killed.
        control::end_workers(run, &state).await;
        if was_at_rest {
            return Ok(None);
        }
        let step = state.open_attempts().next().map(|attempt| attempt.unit.step.clone());
        event =
            Event::Ended(Conclusion { finish: Finish::Interrupted, step, reason: String::new() });
    }
    let record = journal.append(event)?;
    journal.sync()?;
    if state.apply(&record).is_ok()
        && let Err(error) = crate::report::refresh(workspace, run, state)
    {
        errln!("warning: the status page was not updated: {error}");
    }
    Ok(Some(done))
}
