//! Gives an order to an attendant on this machine, and follows the run through its journal.

use std::fs::File;
use std::process::Stdio;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::dir::state_of;
use super::{JobDir, JobId, JobRequest, Progress, Result, RunSummary, Trouble, at};
use crate::platform;
use crate::runner::control::Request;
use crate::workspace::Workspace;

const LOOK_EVERY: Duration = Duration::from_millis(400);

/// Looks at an errand's run, whoever coordinates it.
pub struct JobWatcher {
    here: Workspace,
    pub job_dir: JobDir,
    /// The journal's length at the last look, and whether a coordinator lived.
    seen: Option<(u64, bool)>,
}

impl JobWatcher {
    pub fn new(here: &Workspace, id: &JobId) -> Self {
        Self { here: here.clone(), job_dir: JobDir::of(here, id), seen: None }
    }

    /// The run, if it has changed since the last look.
    pub fn news(&mut self) -> Option<RunSummary> {
        let run = self.job_dir.run()?;
        // In this order, a run that ends meanwhile is not taken for abandoned.
        let attended = self.here.coordinator_alive(&run);
        let now = (run.journal().metadata().ok()?.len(), attended);
        let state = (self.seen != Some(now)).then(|| state_of(&run))??;
        self.seen = Some(now);
        Some(RunSummary::of(&state, &run, attended))
    }
}

/// Sees the order through to the run's end, or until `stop` has ended the run. `tell` hears of
/// each change on the way.
pub async fn carry_out(
    here: &Workspace,
    order: &JobRequest,
    stop: &CancellationToken,
    tell: impl Fn(Progress),
) -> Progress {
    let mut watcher = JobWatcher::new(here, &order.id);
    let refusal = attend(&mut watcher, order, stop, tell)
        .await
        .unwrap_or_else(|error| Some(error.to_string()));
    watcher.seen = None;
    let run = watcher.news();
    let died = (run.is_none() && !stop.is_cancelled())
        .then(|| format!("it ended before its run began; see {}", watcher.job_dir.log().display()));
    Progress { run, trouble: refusal.or(died).map(Trouble::Refused) }
}

async fn attend(
    watcher: &mut JobWatcher,
    order: &JobRequest,
    stop: &CancellationToken,
    tell: impl Fn(Progress),
) -> Result<Option<String>> {
    watcher.job_dir.place(order)?;
    let mut attendant = start(watcher, &order.id)?;
    loop {
        if let Some(run) = watcher.news() {
            tell(Progress { run: Some(run), trouble: None });
        }
        if stop.is_cancelled() {
            watcher.job_dir.call_off()?;
            if let Some(run) = watcher.job_dir.run() {
                Request::Stop.send(&run).await;
            }
        }
        tokio::select! {
            _ = attendant.wait() => return Ok(watcher.job_dir.refusal()),
            () = stop.cancelled(), if !watcher.job_dir.is_called_off() => {}
            () = tokio::time::sleep(LOOK_EVERY) => {}
        }
    }
}

/// It holds nothing of ours, so it goes on if we die.
fn start(watcher: &JobWatcher, id: &JobId) -> Result<tokio::process::Child> {
    let log = watcher.job_dir.log();
    let output = || File::options().create(true).append(true).open(&log).map_err(at(&log));
    let program = std::env::current_exe().map_err(at("orca-flow".as_ref()))?;
    let mut command = std::process::Command::new(&program);
    crate::orca::withhold_code(&mut command).args(["attend", id.as_str()]);
    command.stdin(Stdio::null()).stdout(output()?).stderr(output()?);
    platform::detach(&mut command);
    tokio::process::Command::from(command).spawn().map_err(at(&program))
}
