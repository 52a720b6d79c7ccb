//! Gives a person's request (stop, approve, reject or answer) to a run, from any terminal.

use std::time::Duration;

use super::{Result, RunHistory};
use crate::journal::{Conclusion, Event, RunOutcome};
use crate::runner::control::{Request, end_workers};
use crate::util::blocking::block_on;
use crate::util::error::UserError;
use crate::workspace::{RunDir, Workspace};

/// How long a coordinator may take to open its socket and to answer, or to stop.
const TIME_LIMIT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// What came of a request. Each text tells the person what was done.
pub(crate) enum Delivered {
    /// The run is still going.
    ToLiveRun(String),
    /// The run has no coordinator any more, and needs `resume` to go on.
    ToStoppedRun(String),
    NothingToStop,
}

pub(crate) fn send(here: &Workspace, run: &RunDir, request: &Request) -> Result<Delivered> {
    let workspace = here.workspace_of(run)?;
    let is_own_worker = std::env::var_os("ORCA_FLOW_RUN_DIR").is_some_and(|own| own == run.path);
    if is_own_worker && matches!(request, Request::Approval { .. }) {
        return Err(UserError::new("a gate is for a person: a worker cannot rule on its own run"));
    }
    match block_on(send_to_coordinator(&workspace, run, request))? {
        Some(delivered) => Ok(delivered),
        None => record_in_journal(&workspace, run, request),
    }
}

/// Returns `None` if the run has no coordinator, or if the coordinator ended without answering.
async fn send_to_coordinator(
    workspace: &Workspace,
    run: &RunDir,
    request: &Request,
) -> Result<Option<Delivered>> {
    let exchange = async {
        let mut reply = None;
        while workspace.coordinator_alive(run) {
            if reply.is_none() {
                reply = request.send_within(run, TIME_LIMIT).await.transpose()?;
            }
            if !matches!(request, Request::Stop) && reply.is_some() {
                return Ok(reply.map(Delivered::ToLiveRun));
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        Ok(reply.map(Delivered::ToStoppedRun))
    };
    tokio::time::timeout(TIME_LIMIT, exchange).await.unwrap_or_else(|_elapsed| {
        let message = format!("the coordinator of run {} did not respond in time", run.id);
        let hint = "if it is suspended, type `fg` in its terminal; then see `orca-flow status`";
        Err(UserError::after_changes(UserError::new(message).hint(hint)))
    })
}

fn record_in_journal(workspace: &Workspace, run: &RunDir, request: &Request) -> Result<Delivered> {
    let _lock = workspace.lock_for_resume(run, "stop, approve, reject or answer")?;
    let (mut history, mut journal) = RunHistory::open(run.clone())?;
    let state = &history.state;
    let (mut event, done) = request.to_event(state)?;
    if matches!(request, Request::Stop) {
        let had_ended = state.conclusion.is_some() && !workspace.workers_alive(run);
        // Even after the run has ended, a worker may have outlived a launcher that was killed.
        block_on(end_workers(run, state));
        if had_ended {
            return Ok(Delivered::NothingToStop);
        }
        let step = state.open_attempts().next().map(|attempt| attempt.unit.step.clone());
        let (finish, reason) = (RunOutcome::Interrupted, String::new());
        event = Event::Ended(Conclusion { finish, step, reason });
    }
    history.record(&mut journal, event).map_err(UserError::after_changes)?;
    history.refresh_page(workspace);
    Ok(Delivered::ToStoppedRun(done))
}
