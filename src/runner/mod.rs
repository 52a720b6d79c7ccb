//! The loop that makes a run happen: it records the engine's decisions, and then starts whatever
//! the engine says should be under way. It holds no policy.

mod ask;
mod context;
pub mod control;
mod evidence;
mod inputs;
mod interactive;
mod job;
mod launch;
mod mail;
mod on_orca;
mod parts;
mod prepare;
mod store;
mod timers;
mod work;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::task::{AbortHandle, JoinSet};

pub use context::{Setup, agent_files_record};
pub use job::runs_interactively;
pub use store::RunStore;

use self::context::RunContext;
use self::on_orca::OnOrca;
use crate::engine::{self, Action};
use crate::journal::{self, Conclusion, Event, Finish, Stop};
use crate::platform::Signals;
use crate::{orca, workspace};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Journal(#[from] journal::Error),
    #[error(transparent)]
    Workspace(#[from] workspace::Error),
    #[error(transparent)]
    Orca(#[from] orca::Error),
    #[error("{}: {cause}{}", path.display(), crate::util::files::remedy(cause))]
    File { path: PathBuf, cause: std::io::Error },
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("an internal task failed, which is a bug in orca-flow: {0}")]
    Bug(#[from] tokio::task::JoinError),
    #[error("the plan no longer has the step of {0}; resume without --reload")]
    Unplanned(crate::model::UnitId),
    #[error("interrupted again, so workers may still be running; end them with `orca-flow stop`")]
    Abandoned,
}

type Result<T = ()> = std::result::Result<T, Error>;

/// Names the file in an I/O error.
fn at(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Error {
    |cause| Error::File { path: path.into(), cause }
}

/// Drives a run until it ends or pauses. After an error it can be resumed, and its workers live on.
pub async fn drive(setup: Setup) -> Result<Finish> {
    let mut interrupts = Signals::interrupts()?;
    let (context, calls) = RunContext::open(setup)?;
    let mut services = JoinSet::new();
    services.spawn(control::serve(context.clone(), calls));
    let on_orca = OnOrca::start(&context, &mut services);
    let mut under_way = UnderWay::default();
    let mut changes = context.store.changes();
    let driven = loop {
        match context.store.decide() {
            Ok(Some(finish)) => break Ok(finish),
            Ok(None) => under_way.match_up(&context),
            Err(error) => break Err(error.into()),
        }
        changes.mark_unchanged();
        let woken = tokio::select! {
            biased;
            () = interrupts.next() => interrupt(&context),
            Some(failed) = services.join_next() => failed.unwrap_or_else(|bug| Err(bug.into())),
            Some(done) = under_way.next() => done,
            _ = changes.changed() => Ok(()),
        };
        if let Err(error) = woken {
            break Err(error);
        }
    };
    under_way.tasks.shutdown().await;
    services.shutdown().await;
    if let Err(error) = &driven {
        let finish =
            if matches!(error, Error::Abandoned) { Finish::Interrupted } else { Finish::Paused };
        let ended = Event::Ended(Conclusion { finish, step: None, reason: error.to_string() });
        let _ = context.store.record(ended).and_then(|()| context.store.sync());
    }
    let closing = async {
        if let Some(on_orca) = on_orca {
            on_orca.close().await;
        }
    };
    tokio::select! {
        _ = async { tokio::join!(context.write_patch(), closing) } => {}
        () = interrupts.next() => {}
    }
    context.store.finish().map_or(driven, Ok)
}

fn interrupt(context: &RunContext) -> Result {
    if context.store.state().stopping == Some(Stop::Interrupted) {
        return Err(Error::Abandoned);
    }
    Ok(context.store.record(Event::Stopping(Stop::Interrupted))?)
}

/// The actions that have a task.
#[derive(Default)]
struct UnderWay {
    tasks: JoinSet<(Action, Result)>,
    handles: HashMap<Action, AbortHandle>,
}

impl UnderWay {
    fn match_up(&mut self, context: &Arc<RunContext>) {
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
                    let mut done = perform(&context, &action).await;
                    // Ctrl-C also reaches the git or orca that we were running.
                    if let Err(error) = &done
                        && !matches!(error, Error::Journal(_))
                        && engine::actions(&context.store.state()).contains(&action)
                    {
                        tracing::debug!(?action, %error, "trying once more");
                        done = perform(&context, &action).await;
                    }
                    (action, done)
                })
            });
        }
    }

    async fn next(&mut self) -> Option<Result> {
        Some(match self.tasks.join_next().await? {
            Ok((action, done)) => {
                self.handles.remove(&action);
                done
            }
            Err(error) if error.is_cancelled() => Ok(()),
            Err(bug) => Err(bug.into()),
        })
    }
}

async fn perform(context: &Arc<RunContext>, action: &Action) -> Result {
    tracing::debug!(?action, "starting");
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
