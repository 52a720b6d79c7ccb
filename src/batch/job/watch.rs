//! Starts a job's process on this machine, and follows the job's run through its journal.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::dir::{CANCELLED, ERROR, read_state};
use super::{JobDir, JobId, JobProblem, JobProgress, JobRequest, Result, RunSummary};
use crate::platform;
use crate::runner::control::Request;
use crate::util::blocking::unblock;
use crate::workspace::Workspace;

const POLL_INTERVAL: Duration = Duration::from_millis(400);
const STOP_TIME_LIMIT: Duration = Duration::from_secs(5);

/// Watches a job's run, whichever process coordinates it.
#[derive(Clone)]
pub(crate) struct JobWatcher {
    dir: JobDir,
    /// The journal's length at the last poll, and whether a coordinator was alive then.
    seen: Option<(u64, bool)>,
}

impl JobWatcher {
    pub(crate) fn new(here: &Workspace, id: &JobId) -> Self {
        Self { dir: JobDir::of(here, id), seen: None }
    }

    /// Returns the run if it has changed since the last call.
    pub(crate) fn news(&mut self) -> Option<RunSummary> {
        let run = self.dir.run()?;
        // The coordinator is checked first. Otherwise a run that ends now would seem abandoned.
        let has_coordinator = self.dir.here.coordinator_alive(&run);
        let now = Some((run.journal().metadata().ok()?.len(), has_coordinator));
        if self.seen == now {
            return None;
        }
        let state = read_state(&run)?;
        self.seen = now;
        Some(RunSummary::of(&state, &run, has_coordinator))
    }

    /// Calls [`Self::news`] on a blocking thread.
    pub(crate) async fn poll(&mut self) -> Option<RunSummary> {
        let mut watcher = self.clone();
        let (news, seen) = unblock(move || (watcher.news(), watcher.seen)).await;
        self.seen = seen;
        news
    }
}

/// Starts or rejoins a job, and returns when its run has ended or `stop` has ended the run.
/// Calls `report` with each change on the way.
pub(crate) async fn follow(
    here: &Workspace,
    request: &JobRequest,
    stop: &CancellationToken,
    report: impl Fn(JobProgress),
) -> JobProgress {
    let dir = JobDir::of(here, &request.id);
    let mut error = match run_process(&dir, request, stop, report).await {
        Ok(()) => dir.read(ERROR),
        Err(error) => Some(error.to_string()),
    };
    let run = JobWatcher::new(here, &request.id).poll().await;
    if error.is_none() && run.is_none() && !stop.is_cancelled() {
        error = Some(format!("it ended before its run began; see {}", dir.log().display()));
    }
    JobProgress { run, problem: error.map(JobProblem::Refused) }
}

async fn run_process(
    dir: &JobDir,
    request: &JobRequest,
    stop: &CancellationToken,
    report: impl Fn(JobProgress),
) -> Result {
    let (own_dir, own_request) = (dir.clone(), request.clone());
    unblock(move || own_dir.submit(&own_request)).await?;
    let mut process = spawn_detached(dir, &request.id)?;
    let mut watcher = JobWatcher::new(&dir.here, &request.id);
    loop {
        if let Some(run) = watcher.poll().await {
            report(JobProgress { run: Some(run), problem: None });
        }
        if stop.is_cancelled() {
            let dir = dir.clone();
            if let Some(run) = unblock(move || dir.write(CANCELLED, "").map(|()| dir.run())).await?
            {
                // The next round of the loop asks again if the coordinator does not reply.
                Request::Stop.send_within(&run, STOP_TIME_LIMIT).await;
            }
        }
        tokio::select! {
            _ = process.wait() => return Ok(()),
            () = stop.cancelled(), if !dir.is_cancelled() => {}
            () = tokio::time::sleep(POLL_INTERVAL) => {}
        }
    }
}

/// The job needs a process of its own, because its run must go on if the batch dies.
fn spawn_detached(dir: &JobDir, id: &JobId) -> Result<tokio::process::Child> {
    let mut command = platform::detached_orca_flow(&dir.log())?;
    crate::orca::withhold_code(&mut command).args(["attend", id.as_str()]);
    Ok(tokio::process::Command::from(command).spawn()?)
}
