//! Starts an attempt's worker, here or in a tab of Orca's.

use std::path::PathBuf;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::context::RunContext;
use super::{Result, at, job, on_orca};
use crate::engine::Attempt;
use crate::journal::{Event, Notice};
use crate::model::Ending;
use crate::runtime::orca::{Opened, Tabs};
use crate::runtime::{Screen, Task, Worker, WorkerSpec, local};

/// How long Orca may take before the user is told of it.
const A_WHILE: Duration = Duration::from_secs(15);

/// A worker, or how the turn ends without one.
pub(super) type Launched = std::result::Result<Worker, Ending>;

pub(super) async fn launch(context: &RunContext, attempt: &Attempt) -> Result<Launched> {
    let job = job::job(context, attempt)?;
    Ok(match context.tabs.as_ref().filter(|_| job.screen == Screen::Tab) {
        Some(tabs) => in_tab(context, tabs, attempt, job).await?,
        None if context.store.state().stopping.is_some() => Err(Ending::Stopped),
        None => {
            save_prompt(context, attempt, &job)?;
            local::start(&context.control_server, job).await?.ok_or_else(gone)
        }
    })
}

fn gone() -> Ending {
    Ending::Crashed("its launcher ended before it started anything".into())
}

/// The file that holds what a launch's agent was told.
pub(super) fn prompt_file(context: &RunContext, attempt: &Attempt) -> PathBuf {
    let name = match attempt.launch {
        1 => "prompt.md".into(),
        turn => format!("prompt-{turn}.md"),
    };
    context.run.attempt(&attempt.unit, attempt.number).join(name)
}

fn save_prompt(context: &RunContext, attempt: &Attempt, job: &WorkerSpec) -> Result {
    let Task::Agent(request) = &job.task else { return Ok(()) };
    let file = prompt_file(context, attempt);
    std::fs::create_dir_all(&job.folder)
        .and_then(|()| std::fs::write(&file, &request.prompt))
        .map_err(at(&file))
}

async fn in_tab(
    context: &RunContext,
    tabs: &Tabs,
    attempt: &Attempt,
    mut job: WorkerSpec,
) -> Result<Launched> {
    let sign = on_orca::sign(&context.store.state(), &attempt.unit, attempt.agent.as_ref());
    let Some(opened) = patiently(context, attempt, async { Ok(tabs.open(sign).await?) }).await?
    else {
        return Ok(Err(Ending::Stopped));
    };
    let (opened, link) = match opened {
        Ok(opened) => opened,
        Err(why) => return Ok(Err(Ending::Crashed(why))),
    };
    let started = async {
        if let (true, Task::Agent(request)) = (attempt.interactive, &mut job.task) {
            let placed = patiently(context, attempt, place(context, tabs, attempt, &opened));
            let Some(preamble) = placed.await? else { return Ok(Err(Ending::Stopped)) };
            request.prompt = format!("{preamble}\n\n{}", request.prompt);
        }
        save_prompt(context, attempt, &job)?;
        Result::Ok(Worker::start(link, job).await?.ok_or_else(gone))
    };
    let started = started.await;
    if !matches!(started, Ok(Ok(_))) {
        tabs.discard(opened);
    } else if !attempt.interactive {
        // A headless worker needs nothing from Orca: it has started, and its task is only for show.
        tokio::select! {
            () = context.store.until(|run| run.stopping.is_some()) => {}
            _ = timeout(A_WHILE, place(context, tabs, attempt, &opened)) => {}
        }
    }
    started
}

/// Waits for Orca, and says so if that takes long. `None` if the run stops first.
async fn patiently<T>(
    context: &RunContext,
    attempt: &Attempt,
    call: impl Future<Output = Result<T>>,
) -> Result<Option<T>> {
    let slow = async {
        sleep(A_WHILE).await;
        let warning = "it cannot start until Orca gives it a tab; is Orca running?";
        context.store.notice(attempt.id, Notice::Warning(warning.into()))
    };
    tokio::select! {
        biased;
        () = context.store.until(|run| run.stopping.is_some()) => Ok(None),
        done = call => done.map(Some),
        Err(error) = slow => Err(error.into()),
    }
}

/// Dispatches the tab's task, and gives Orca's preamble once the journal can tell whose mail is whose.
async fn place(
    context: &RunContext,
    tabs: &Tabs,
    attempt: &Attempt,
    opened: &Opened,
) -> Result<String> {
    let (tab, preamble) = tabs.dispatch(opened).await?;
    on_orca::record_binding(context, &tabs.session).await?;
    context.store.record(Event::Placed { attempt: attempt.id, tab })?;
    context.store.sync()?;
    Ok(preamble)
}
