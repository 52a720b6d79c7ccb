//! The loop that drives a run. It records the engine's decisions, and starts the actions that the
//! engine asks for. It decides nothing itself.

mod ask;
mod context;
pub mod control;
mod evidence;
mod inputs;
mod interactive;
mod launch;
mod mail;
mod on_orca;
mod parts;
mod prepare;
mod store;
mod timers;
mod work;
mod worker_spec;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

pub use context::Setup;
pub(crate) use context::agent_files_record;
pub(crate) use store::RunStore;
pub(crate) use worker_spec::runs_interactively;

use self::context::RunContext;
use crate::engine::{self, Action};
use crate::journal::{Conclusion, Event, RunOutcome, StopReason};
use crate::platform::Signals;
use crate::util::blocking::unblock;
use crate::util::error::{OkOrLog, UserError};
use crate::{orca, workspace};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Workspace(#[from] workspace::Error),
    #[error(transparent)]
    Orca(#[from] orca::Error),
    #[error(transparent)]
    Other(#[from] UserError),
    #[error("an internal task failed, which is a bug in orca-flow: {0}")]
    Bug(#[from] tokio::task::JoinError),
    #[error("the plan no longer has the step of {0}; resume without --reload")]
    NotInPlan(crate::model::UnitId),
    #[error("interrupted again, so workers may still be running; end them with `orca-flow stop`")]
    InterruptedTwice,
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Other(error.into())
    }
}

type Result<T = ()> = std::result::Result<T, Error>;

/// How long the end of a run waits for Orca. After that, the tabs close by themselves.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(8);

/// Drives a run until it ends or pauses. After an error the workers stay alive, and the run can
/// be resumed.
pub(crate) async fn drive(setup: Setup) -> Result<RunOutcome> {
    let mut interrupts = Signals::interrupts()?;
    let (context, callers) = unblock(|| RunContext::open(setup)).await?;
    let replies = TaskTracker::new();
    let mut services = JoinSet::new();
    services.spawn(control::serve(context.clone(), callers, replies.clone()));
    services.spawn(timers::sync_waiting_records(context.clone()));
    services.spawn(mail::receive_all(context.clone()));
    let (running, ended) = oneshot::channel();
    let mirror = AbortOnDropHandle::new(tokio::spawn(on_orca::mirror(context.clone(), ended)));
    let mut actions = RunningActions::default();
    let driven = run_loop(&context, &mut actions, &mut services, &mut interrupts).await;

    // No task may record an event after the run's end.
    services.abort_all();
    actions.tasks.shutdown().await;
    services.shutdown().await;
    let outcome = record_end(&context, driven).await;
    context.launchers.end_idle();
    replies.close();
    replies.wait().await;

    drop(running);
    let close_tabs = async { timeout(CLOSE_TIMEOUT, mirror).await.ok_or_log() };
    tokio::select! {
        _ = async { tokio::join!(context.write_patch(), close_tabs) } => {}
        () = interrupts.next() => {}
    }
    context.blocking(|context| context.store.finish_views()).await;
    outcome
}

async fn run_loop(
    context: &Arc<RunContext>,
    actions: &mut RunningActions,
    services: &mut JoinSet<Result>,
    interrupts: &mut Signals,
) -> Result<RunOutcome> {
    let mut changes = context.store.changes();
    loop {
        context.store.record_decisions()?;
        if let Some(conclusion) = &context.store.state().conclusion {
            return Ok(conclusion.finish);
        }
        actions.update(context);
        changes.mark_unchanged();
        tokio::select! {
            biased;
            () = interrupts.next() => {
                if context.store.state().stopping == Some(StopReason::Interrupted) {
                    return Err(Error::InterruptedTwice);
                }
                context.record(Event::Stopping(StopReason::Interrupted))?;
                actions.interrupted = actions.handles.keys().cloned().collect();
            }
            Some(failed) = services.join_next() => failed??,
            Some(done) = actions.next() => done?,
            _ = changes.changed() => {}
        }
    }
}

/// Puts the run's end on the disk. An error pauses the run, and is returned only if the journal
/// cannot hold it.
async fn record_end(context: &Arc<RunContext>, driven: Result<RunOutcome>) -> Result<RunOutcome> {
    let error = match driven {
        Ok(outcome) => return context.sync().await.map(|()| outcome),
        Err(error) => error,
    };
    let finish = match error {
        Error::InterruptedTwice => RunOutcome::Interrupted,
        _ => RunOutcome::Paused,
    };
    let ended = Event::Ended(Conclusion { finish, step: None, reason: error.to_string() });
    let recorded = async {
        context.record(ended)?;
        context.sync().await
    };
    recorded.await.ok_or_log().map(|()| finish).ok_or(error)
}

/// The actions that have a task.
#[derive(Default)]
struct RunningActions {
    tasks: JoinSet<(Action, Result)>,
    handles: HashMap<Action, AbortHandle>,
    /// The actions that were running at Ctrl-C, which also kills a git command that may use the
    /// terminal. Each may fail once and start again, so that the run still stops its workers.
    interrupted: HashSet<Action>,
}

impl RunningActions {
    /// Starts the actions that the engine asks for, and cancels the waits that it has dropped.
    fn update(&mut self, context: &Arc<RunContext>) {
        let wanted = engine::actions(&context.store.state());
        for (_, handle) in
            self.handles.extract_if(|action, _| action.only_waits() && !wanted.contains(action))
        {
            handle.abort();
        }
        for action in wanted {
            self.handles.entry(action).or_insert_with_key(|action| {
                let (context, action) = (context.clone(), action.clone());
                self.tasks.spawn(async move {
                    let done = perform(&context, &action).await;
                    (action, done)
                })
            });
        }
    }

    async fn next(&mut self) -> Option<Result> {
        Some(match self.tasks.join_next().await? {
            Ok((action, done)) => {
                self.handles.remove(&action);
                if self.interrupted.remove(&action) {
                    done.ok_or_log();
                    return Some(Ok(()));
                }
                done
            }
            Err(error) if error.is_cancelled() => Ok(()),
            Err(bug) => Err(bug.into()),
        })
    }
}

async fn perform(context: &Arc<RunContext>, action: &Action) -> Result {
    tracing::debug!(?action, "starting");
    // A decision must be on the disk before its effect. `Prepare`, and `Work` for a local headless
    // worker, sync just before their effects. So a plain step needs only one sync.
    let needs_sync = match action {
        Action::Inspect(_) | Action::Prepare(_) | Action::Sleep(_) | Action::WatchBudget => false,
        Action::Work { attempt, .. } => {
            context.tabs.is_some() || context.store.state().attempt(*attempt).interactive
        }
        _ => true,
    };
    if needs_sync {
        context.sync().await?;
    }
    match action {
        Action::Inspect(step) => inputs::inspect(context, step).await,
        Action::Prepare(attempt) => prepare::prepare(context, *attempt).await,
        Action::Work { attempt, .. } => work::work(context, *attempt).await,
        Action::Release(attempt) => work::release(context, *attempt).await,
        Action::Merge(unit) => parts::merge(context, unit).await,
        Action::Gather(step) => parts::gather(context, step).await,
        Action::Tidy(path) => parts::tidy(context, path).await,
        Action::Ask(question) => ask::ask(context, *question).await,
        Action::Reply(question) => mail::reply(context, *question).await,
        Action::Sleep(until) => timers::sleep_until(context, *until).await,
        Action::WatchBudget => timers::watch_budget(context).await,
    }
}
