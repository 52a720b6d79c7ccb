//! The clocks of a run. Those that limit work stand still while the machine sleeps.

use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::context::RunContext;
use super::{Result, job, mail};
use crate::engine::{self, Attempt, State};
use crate::journal::{Event, Notice};
use crate::model::AttemptId;

/// How soon a wait for the time of day notices that the machine has slept.
const WALL_CLOCK_SLICE: i64 = 30_000;

/// Waits for a time in epoch milliseconds.
pub(super) async fn sleep_until(context: &RunContext, until: i64) -> Result {
    while let left @ 1.. = until - chrono::Utc::now().timestamp_millis() {
        sleep(Duration::from_millis(left.min(WALL_CLOCK_SLICE) as u64)).await;
    }
    Ok(context.store.record(Event::Woke)?)
}

pub(super) async fn watch_budget(context: &RunContext) -> Result {
    let left = engine::time_left(&context.store.state()).unwrap_or(Duration::MAX);
    sleep(left).await;
    Ok(context.store.record(Event::Woke)?)
}

/// Whether the attempt's worker has asked something that a person is being asked in turn.
fn waits_for_answer(run: &State, id: AttemptId) -> bool {
    mail::open_questions(run, id).any(|question| !question.unattended)
}

/// Warns once of silence, and notes when a worker in a tab passes its hard cap.
pub(super) async fn mind(context: &RunContext, attempt: &Attempt, life: &Notify) -> Result {
    let (silence, cap) = {
        let run = context.store.state();
        let Some((step, _)) = run.step(&attempt.unit.step) else { return Ok(()) };
        // Whoever resumes a worker that has passed its cap means to give it as long again.
        let cap = match run.worked_ms - attempt.started_worked_ms >= step.limits.cap_ms {
            true => Duration::from_millis(step.limits.cap_ms),
            false => job::time_left(&run, step, attempt),
        };
        (Duration::from_millis(step.limits.silence_ms), cap)
    };
    let in_tab = attempt.interactive && context.tabs.is_some();
    let silent = async {
        if !attempt.silent && (in_tab || !attempt.interactive) {
            while timeout(silence, life.notified()).await.is_ok()
                || waits_for_answer(&context.store.state(), attempt.id)
            {}
            context.store.notice(attempt.id, Notice::Silent)?;
        }
        Ok(())
    };
    let capped = async {
        if in_tab {
            work_for(context, attempt.id, cap).await;
            context.store.record(Event::Capped { attempt: attempt.id })?;
        }
        Ok(())
    };
    tokio::try_join!(silent, capped).map(drop)
}

/// Waits until the worker has had `left` to work in, not counting its waits for an answer.
async fn work_for(context: &RunContext, id: AttemptId, mut left: Duration) {
    loop {
        context.store.until(|run| !waits_for_answer(run, id)).await;
        let began = Instant::now();
        if timeout(left, context.store.until(|run| waits_for_answer(run, id))).await.is_err() {
            return;
        }
        left = left.saturating_sub(began.elapsed());
    }
}
