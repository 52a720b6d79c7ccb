//! Follows one turn of a worker to its end. This coordinator starts the worker, or finds it running.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;

use super::context::{RunContext, turn_dir};
use super::launch::Launch;
use super::{Result, evidence, interactive, launch, mail, on_orca, timers};
use crate::agents::screen::{self, Obstacle};
use crate::engine::{Attempt, State};
use crate::journal::Event;
use crate::model::{AttemptId, Ending, Usage};
use crate::runtime::{TurnResult, Update, Worker};
use crate::util::error::OkOrLog;
use crate::util::term;

/// How long an agent that has reported may take to become idle.
const IDLE_TIMEOUT: Duration = Duration::from_secs(15);
/// The time that such an agent gets when Orca cannot tell whether the agent is idle.
const GRACE_PERIOD: Duration = Duration::from_secs(3);

pub(super) async fn work(context: &Arc<RunContext>, id: AttemptId) -> Result {
    let attempt = context.store.attempt(id);
    let needs_terminal = attempt.interactive && context.tabs.is_none();
    let _terminal = if needs_terminal {
        Some((context.keyboard.lock().await, context.borrow_terminal().await))
    } else {
        None
    };
    let launched = match Worker::find(turn_dir(&context.run, &attempt)).await {
        // The run has left Orca, so this worker's report would never arrive.
        Some(mut worker) if needs_terminal && attempt.tab.is_some() => {
            Launch::Ended(TurnResult { ending: Ending::Stopped, ..worker.end().await })
        }
        Some(worker) => Launch::Running(worker),
        None => launch::launch(context, &attempt).await?,
    };
    on_orca::open_tabs_ahead(context);
    let attempt = context.store.attempt(id);
    let result = match launched {
        Launch::Running(worker) => watch(context, id, worker).await?,
        Launch::Ended(result) => result,
    };
    evidence::end_turn(context, attempt, result).await
}

async fn watch(context: &Arc<RunContext>, id: AttemptId, mut worker: Worker) -> Result<TurnResult> {
    let attempt = &context.store.attempt(id);
    let activity = Notify::new();
    let mut result = tokio::select! {
        biased;
        result = follow_launcher(context, attempt, &mut worker, &activity) => result?,
        ending = interactive::watch(context, attempt, &activity) => ending?.into(),
        Err(error) = timers::watch_limits(context, attempt, &activity) => return Err(error),
    };
    if attempt.interactive && context.tab_of(attempt).is_some() {
        result = match result.ending {
            Ending::Reported { .. } => result,
            ending @ (Ending::Limited { .. } | Ending::LoggedOut { .. }) => {
                TurnResult { ending, ..worker.end().await }
            }
            ending => match final_ending(context, attempt, ending).await? {
                Ending::Stopped => TurnResult { ending: Ending::Stopped, ..worker.end().await },
                ending => TurnResult { ending, ..result },
            },
        };
    }
    if !matches!(result.ending, Ending::Reported { .. } | Ending::Idle) {
        keep_launcher(context, attempt, worker);
        record_usage(context, attempt, result.usage)?;
    }
    Ok(result)
}

/// Returns how the turn of an agent in a tab ended. The agent's report may still be on its way.
async fn final_ending(context: &RunContext, attempt: &Attempt, ending: Ending) -> Result<Ending> {
    let has_reported = |run: &State| run.attempt(attempt.id).turn.reported_now;
    let ask_orca = async {
        mail::record_missed_reports(context).await?;
        if matches!(ending, Ending::Crashed(_) | Ending::Finished) {
            return Ok(interactive::save_last_screen(context, attempt).await);
        }
        Result::Ok(String::new())
    };
    let screen = tokio::select! {
        biased;
        () = context.store.until(|run| has_reported(run) || run.stopping.is_some()) => None,
        screen = ask_orca => Some(screen?),
    };
    Ok(match (ending, screen) {
        (Ending::Idle, _) if has_reported(&context.store.state()) => Ending::Idle,
        // It does not matter how the agent ended after its report.
        _ if has_reported(&context.store.state()) => Ending::Finished,
        (Ending::Finished | Ending::Idle, None) => Ending::Stopped,
        (Ending::Crashed(why), Some(screen)) => {
            match (screen::read(&screen), screen.trim_end().lines().last()) {
                (Some(Obstacle::Failure(ending)), _) => ending,
                (_, Some(line)) => Ending::Crashed(format!("{why}: {}", term::one_line(line, 200))),
                (_, None) => Ending::Crashed(why),
            }
        }
        (ending, _) => ending,
    })
}

/// Passes on the launcher's progress until the worker ends. Stops the worker when the run stops.
async fn follow_launcher(
    context: &Arc<RunContext>,
    attempt: &Attempt,
    worker: &mut Worker,
    activity: &Notify,
) -> Result<TurnResult> {
    let (mut stopping, mut output_bytes) = (false, 0);
    loop {
        tokio::select! {
            update = worker.next() => match update {
                Update::Ended(result) => return Ok(result),
                Update::Progress(progress) => {
                    record_usage(context, attempt, progress.usage)?;
                    if progress.output != output_bytes {
                        output_bytes = progress.output;
                        activity.notify_one();
                        let line = progress.activity;
                        context.store.with_reporter(|views| views.activity(attempt.id, line));
                    }
                }
            },
            () = context.store.until_stopping(), if !stopping => {
                stopping = true;
                context.sync().await?;
                worker.stop().await;
            }
        }
    }
}

fn record_usage(context: &RunContext, attempt: &Attempt, usage: Option<Usage>) -> Result {
    let Some(usage) = usage else { return Ok(()) };
    let recorded = context.store.state().attempt(attempt.id).spent_in(attempt.launch);
    if recorded.is_some_and(|recorded| recorded.total() == usage.total()) {
        return Ok(());
    }
    context.record(Event::Spent { attempt: attempt.id, launch: attempt.launch, usage })
}

/// Keeps the launcher of a worker that has ended, for its tab or for the next worker.
fn keep_launcher(context: &RunContext, attempt: &Attempt, worker: Worker) {
    if let Some((tabs, tab)) = context.tab_of(attempt) {
        tabs.keep_open(tab, worker);
    } else if context.tabs.is_none() {
        context.launchers.keep_for_reuse(worker);
    }
}

/// Ends a worker that is still alive after its attempt.
pub(super) async fn release(context: &RunContext, id: AttemptId) -> Result {
    let attempt = context.store.attempt(id);
    let mut session = None;
    if let Some(mut worker) = Worker::find(turn_dir(&context.run, &attempt)).await {
        if attempt.turn.reported_now {
            tokio::select! {
                () = wait_until_idle(context, &attempt) => {}
                _ = worker.wait() => {}
                () = context.store.until_stopping() => {}
            }
        }
        let result = worker.end().await;
        keep_launcher(context, &attempt, worker);
        record_usage(context, &attempt, result.usage)?;
        session = result.session;
    }
    context.record(Event::Released { attempt: id, session })
}

/// An agent reports during its turn. If it were ended then, its conversation could not continue.
async fn wait_until_idle(context: &RunContext, attempt: &Attempt) {
    let Some((tabs, tab)) = context.tab_of(attempt) else { return };
    let wait = async {
        if tabs.session.wait_idle(&tab.terminal.as_str().into(), IDLE_TIMEOUT).await.is_none() {
            tokio::time::sleep(GRACE_PERIOD).await;
        }
        interactive::save_last_screen(context, attempt).await
    };
    tokio::time::timeout(IDLE_TIMEOUT + GRACE_PERIOD, wait).await.ok_or_log();
}
