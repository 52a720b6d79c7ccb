//! Sees one turn of a worker out, whether this coordinator starts it or finds it running.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;

use super::context::RunContext;
use super::{Result, evidence, interactive, job, launch, mail, on_orca, timers};
use crate::agents::screen::Sight;
use crate::engine::{Attempt, State};
use crate::journal::{Event, Tab};
use crate::model::{AttemptId, Ending, Usage};
use crate::runtime::orca::{Session, sight_on};
use crate::runtime::{Found, TurnResult, Update, Worker};
use crate::util::term;

/// How long an agent that has reported may take to finish its sentence.
const WINDING_DOWN: Duration = Duration::from_secs(15);
/// The time that it gets when Orca cannot say whether it has.
const A_SENTENCE: Duration = Duration::from_secs(3);

pub(super) async fn work(context: &Arc<RunContext>, id: AttemptId) -> Result {
    let attempt = context.store.attempt(id);
    let folder = job::folder(context, &attempt);
    let _terminal = match attempt.interactive && context.tabs.is_none() {
        true => Some((context.keyboard.lock().await, context.store.lend_terminal())),
        false => None,
    };
    let found = Worker::find(folder.clone()).await;
    let was_found = matches!(found, Found::Worker(_));
    let worker = match found {
        Found::Worker(worker) => Ok(*worker),
        Found::Nothing => launch::launch(context, &attempt).await?,
    };
    on_orca::open_ahead(context);
    let attempt = context.store.attempt(id);
    let result = match worker {
        // The run has left Orca, so this worker's report would never be heard.
        Ok(mut worker)
            if attempt.interactive
                && attempt.tab.is_some()
                && context.tabs.is_none()
                && was_found =>
        {
            TurnResult { ending: Ending::Stopped, ..worker.end().await }
        }
        Ok(worker) => watch(context, &attempt, worker).await?,
        Err(ending) => ending.into(),
    };
    evidence::end_turn(context, &attempt, folder, result).await
}

async fn watch(context: &RunContext, attempt: &Attempt, mut worker: Worker) -> Result<TurnResult> {
    let life = Notify::new();
    let on_screen = context.tabs.as_ref().zip(attempt.tab.as_ref()).filter(|_| attempt.interactive);
    let seen = async {
        match on_screen {
            Some((tabs, tab)) => {
                interactive::watch(context, &tabs.session, attempt, tab, &life).await
            }
            None => std::future::pending().await,
        }
    };
    let mut result = tokio::select! {
        biased;
        result = follow(context, attempt, &mut worker, &life) => result?,
        ending = seen => ending?.into(),
        Err(error) = timers::mind(context, attempt, &life) => return Err(error),
    };
    if let Some((tabs, tab)) = on_screen {
        result = match result.ending {
            Ending::Reported { .. } => result,
            ending @ (Ending::Limited { .. } | Ending::LoggedOut { .. }) => {
                TurnResult { ending, ..worker.end().await }
            }
            ending => match last_word(context, &tabs.session, attempt, tab, ending).await? {
                Ending::Stopped => TurnResult { ending: Ending::Stopped, ..worker.end().await },
                ending => TurnResult { ending, ..result },
            },
        };
    }
    if !matches!(result.ending, Ending::Reported { .. } | Ending::Idle) {
        finished(context, attempt, worker, result.usage)?;
    }
    Ok(result)
}

/// How the turn of an agent in a tab ended, given that its report may not have reached us yet.
async fn last_word(
    context: &RunContext,
    session: &Session,
    attempt: &Attempt,
    tab: &Tab,
    ending: Ending,
) -> Result<Ending> {
    let has_reported = |run: &State| run.attempt(attempt.id).turn.reported_now;
    let heard = async {
        mail::catch_up(context, session).await?;
        let has_died = matches!(ending, Ending::Crashed(_) | Ending::Finished);
        Result::Ok(if has_died {
            interactive::last_screen(context, session, attempt, tab).await
        } else {
            String::new()
        })
    };
    let screen = tokio::select! {
        biased;
        () = context.store.until(|run| has_reported(run) || run.stopping.is_some()) => None,
        screen = heard => Some(screen?),
    };
    Ok(match (ending, screen) {
        (Ending::Idle, _) if has_reported(&context.store.state()) => Ending::Idle,
        // How it died after its report does not matter.
        _ if has_reported(&context.store.state()) => Ending::Finished,
        (Ending::Finished | Ending::Idle, None) => Ending::Stopped,
        (Ending::Crashed(why), Some(screen)) => {
            match (sight_on(&screen), screen.trim_end().lines().last()) {
                (Some(Sight::Trouble(ending)), _) => ending,
                (_, Some(line)) => Ending::Crashed(format!("{why}: {}", term::one_line(line, 200))),
                (_, None) => Ending::Crashed(why),
            }
        }
        (ending, _) => ending,
    })
}

/// Passes on what the launcher says until the worker has ended, and stops it when the run stops.
async fn follow(
    context: &RunContext,
    attempt: &Attempt,
    worker: &mut Worker,
    life: &Notify,
) -> Result<TurnResult> {
    let (mut stopping, mut output) = (false, 0);
    loop {
        tokio::select! {
            update = worker.next() => match update {
                Update::Over(result) => return Ok(result),
                Update::Progress(progress) => {
                    spend(context, attempt, progress.usage)?;
                    if std::mem::replace(&mut output, progress.output) != output {
                        life.notify_one();
                        context.store.activity(attempt.id, progress.activity);
                    }
                }
            },
            () = context.store.until(|run| run.stopping.is_some()), if !stopping => {
                stopping = true;
                worker.stop().await;
            }
        }
    }
}

fn spend(context: &RunContext, attempt: &Attempt, usage: Option<Usage>) -> Result {
    let known = context
        .store
        .state()
        .attempt(attempt.id)
        .spent_in(attempt.launch)
        .map(|usage| usage.total());
    if let Some(usage) = usage.filter(|usage| Some(usage.total()) != known) {
        context.store.record(Event::Spent {
            attempt: attempt.id,
            launch: attempt.launch,
            usage,
        })?;
    }
    Ok(())
}

/// Takes note of a worker that has ended.
fn finished(
    context: &RunContext,
    attempt: &Attempt,
    worker: Worker,
    usage: Option<Usage>,
) -> Result {
    if let Some((tabs, tab)) = context.tabs.as_ref().zip(attempt.tab.as_ref()) {
        tabs.keep(tab, worker);
    }
    spend(context, attempt, usage)
}

pub(super) async fn release(context: &RunContext, id: AttemptId) -> Result {
    let attempt = context.store.attempt(id);
    let mut session = None;
    if let Found::Worker(mut worker) = Worker::find(job::folder(context, &attempt)).await {
        if let Some((tabs, tab)) = context.tabs.as_ref().zip(attempt.tab.as_ref())
            && attempt.turn.reported_now
        {
            tokio::select! {
                () = wind_down(context, &tabs.session, &attempt, tab) => {}
                () = async { while let Update::Progress(_) = worker.next().await {} } => {}
                () = context.store.until(|run| run.stopping.is_some()) => {}
            }
        }
        let result = worker.end().await;
        finished(context, &attempt, *worker, result.usage)?;
        session = result.session;
    }
    Ok(context.store.record(Event::Released { attempt: id, session })?)
}

/// An agent reports from inside its turn. Cut off there, its conversation could not be continued.
async fn wind_down(context: &RunContext, session: &Session, attempt: &Attempt, tab: &Tab) {
    let resting = async {
        if session.wait_idle(&tab.terminal.as_str().into(), WINDING_DOWN).await.is_none() {
            tokio::time::sleep(A_SENTENCE).await;
        }
        interactive::last_screen(context, session, attempt, tab).await
    };
    let _ = tokio::time::timeout(WINDING_DOWN + A_SENTENCE, resting).await;
}
