//! The timers of a run. The timers that limit work do not count while the machine sleeps.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::context::RunContext;
use super::{Result, worker_spec};
use crate::engine::{self, Attempt, State, mail};
use crate::journal::{Event, Notice};
use crate::model::AttemptId;
use crate::util::error::OkOrLog;

/// How soon a wait for a time of day notices that the machine has slept.
const WALL_CLOCK_CHECK_MS: i64 = 30_000;
/// How long a record waits for an action to sync it.
const SYNC_DELAY: Duration = Duration::from_millis(20);

/// Syncs the records that no action syncs soon, so that the views show them.
pub(super) async fn sync_waiting_records(context: Arc<RunContext>) -> Result {
    let mut changes = context.store.changes();
    loop {
        while let Some(oldest) = context.store.oldest_unsynced() {
            sleep(SYNC_DELAY).await;
            if context.store.oldest_unsynced() == Some(oldest) {
                context.sync().await?;
            }
        }
        changes.changed().await.ok_or_log();
    }
}

/// Waits for a time in epoch milliseconds.
pub(super) async fn sleep_until(context: &RunContext, until: i64) -> Result {
    while let left @ 1.. = until - chrono::Utc::now().timestamp_millis() {
        sleep(Duration::from_millis(left.min(WALL_CLOCK_CHECK_MS) as u64)).await;
    }
    context.record(Event::Woke)
}

pub(super) async fn watch_budget(context: &RunContext) -> Result {
    let left = engine::time_left(&context.store.state()).unwrap_or(Duration::MAX);
    sleep(left).await;
    context.record(Event::Woke)
}

/// Returns whether a person is being asked a question of the attempt's worker.
fn waits_for_answer(run: &State, id: AttemptId) -> bool {
    mail::open_questions(run, id).any(|question| !question.unattended)
}

/// Warns once if the worker is silent, and records when a worker in a tab passes its hard cap.
pub(super) async fn watch_limits(
    context: &RunContext,
    attempt: &Attempt,
    activity: &Notify,
) -> Result {
    let (silence, cap) = {
        let run = context.store.state();
        let Some((step, _)) = run.step(&attempt.unit.step) else { return Ok(()) };
        // A person who resumes a worker that has passed its cap wants to give it the same time again.
        let cap = if run.worked_ms - attempt.started_worked_ms >= step.limits.cap_ms {
            Duration::from_millis(step.limits.cap_ms)
        } else {
            worker_spec::time_left(&run, step, attempt)
        };
        (Duration::from_millis(step.limits.silence_ms), cap)
    };
    let in_tab = attempt.interactive && context.tabs.is_some();
    let watch_silence = async {
        if !attempt.silent && (in_tab || !attempt.interactive) {
            while timeout(silence, activity.notified()).await.is_ok()
                || waits_for_answer(&context.store.state(), attempt.id)
            {}
            context.notice(attempt.id, Notice::Silent)?;
        }
        Ok(())
    };
    let watch_cap = async {
        if in_tab {
            wait_working_time(context, attempt.id, cap).await;
            context.record(Event::Capped { attempt: attempt.id })?;
        }
        Ok(())
    };
    tokio::try_join!(watch_silence, watch_cap).map(drop)
}

/// Waits until the worker has worked for `left`. Its waits for an answer do not count.
async fn wait_working_time(context: &RunContext, id: AttemptId, mut left: Duration) {
    loop {
        context.store.until(|run| !waits_for_answer(run, id)).await;
        let began = Instant::now();
        if timeout(left, context.store.until(|run| waits_for_answer(run, id))).await.is_err() {
            return;
        }
        left = left.saturating_sub(began.elapsed());
    }
}
