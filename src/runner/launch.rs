//! Starts the worker of an attempt, as a local process or in an Orca tab.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use fs_err as fs;
use tokio::time::{sleep, timeout};

use super::context::RunContext;
use super::{Result, on_orca, worker_spec};
use crate::engine::Attempt;
use crate::journal::{Event, Notice};
use crate::model::Ending;
use crate::runtime::orca::{EmptyTab, TabStart, Tabs};
use crate::runtime::{Screen, Task, TurnResult, Worker, WorkerSpec};
use crate::util::blocking::unblock;

/// How long Orca may take before the user gets a warning.
const SLOW_ORCA: Duration = Duration::from_secs(15);

pub(super) enum Launch {
    Running(Worker),
    /// The turn is over, and has no worker.
    Ended(TurnResult),
}

impl From<Ending> for Launch {
    fn from(ending: Ending) -> Self {
        Self::Ended(ending.into())
    }
}

/// Starts the worker of a launcher that is ready.
async fn go(worker: Option<Worker>) -> Launch {
    let Some(mut worker) = worker else {
        return Ending::Crashed("its launcher ended before it started anything".into()).into();
    };
    worker.go().await;
    Launch::Running(worker)
}

pub(super) async fn launch(context: &Arc<RunContext>, attempt: &Attempt) -> Result<Launch> {
    let spec = worker_spec::build(context, attempt).await?;
    if let Some(tabs) = &context.tabs
        && spec.screen == Screen::Tab
    {
        return launch_in_tab(context, tabs, attempt, spec).await;
    }
    if context.store.state().stopping.is_some() {
        return Ok(Ending::Stopped.into());
    }
    let prepare = async {
        save_prompt(context, attempt, &spec).await?;
        Ok(context.launchers.prepare(spec).await?)
    };
    // The launcher gets ready while the journal is synced. The worker starts only after both.
    let ((), worker) = tokio::try_join!(context.sync(), prepare)?;
    Ok(go(worker).await)
}

/// Returns the file that holds the prompt with which the attempt's current agent was started.
pub(super) fn prompt_file(context: &RunContext, attempt: &Attempt) -> PathBuf {
    let name = match attempt.launch {
        1 => "prompt.md".into(),
        turn => format!("prompt-{turn}.md"),
    };
    context.run.attempt(&attempt.unit, attempt.number).join(name)
}

async fn save_prompt(context: &RunContext, attempt: &Attempt, spec: &WorkerSpec) -> Result {
    let Task::Agent(request) = &spec.task else { return Ok(()) };
    let (folder, prompt) = (spec.folder.clone(), request.prompt.clone());
    let file = prompt_file(context, attempt);
    Ok(unblock(|| fs::create_dir_all(folder).and_then(|()| fs::write(file, prompt))).await?)
}

async fn launch_in_tab(
    context: &Arc<RunContext>,
    tabs: &Tabs,
    attempt: &Attempt,
    mut spec: WorkerSpec,
) -> Result<Launch> {
    let label = on_orca::tab_label(&context.store.state(), &attempt.unit, attempt.agent.as_ref());
    let opening = async { Ok(tabs.open(label).await?) };
    let (tab, link) = match wait_for_orca(context, attempt, opening).await? {
        Some(TabStart::Ready(tab, link)) => (tab, link),
        Some(TabStart::NoLauncher { reason }) => return Ok(Ending::Crashed(reason).into()),
        None => return Ok(Ending::Stopped.into()),
    };
    let start = async {
        if attempt.interactive
            && let Task::Agent(request) = &mut spec.task
        {
            let dispatched =
                wait_for_orca(context, attempt, dispatch(context, tabs, attempt, &tab));
            let Some(preamble) = dispatched.await? else { return Ok(Ending::Stopped.into()) };
            request.prompt = format!("{preamble}\n\n{}", request.prompt);
        }
        save_prompt(context, attempt, &spec).await?;
        Result::Ok(go(Worker::prepare(link, spec).await?).await)
    };
    let started = start.await;
    if !matches!(started, Ok(Launch::Running(_))) {
        tabs.discard(tab);
    } else if !attempt.interactive {
        // A headless worker needs nothing from Orca. Its task only shows the work to the user.
        tokio::select! {
            () = context.store.until_stopping() => {}
            _ = timeout(SLOW_ORCA, dispatch(context, tabs, attempt, &tab)) => {}
        }
    }
    started
}

/// Waits for `call`, and warns if that takes long. Returns `None` if the run stops first.
async fn wait_for_orca<T>(
    context: &RunContext,
    attempt: &Attempt,
    call: impl Future<Output = Result<T>>,
) -> Result<Option<T>> {
    let warn_later = async {
        sleep(SLOW_ORCA).await;
        let warning = "it cannot start until Orca gives it a tab; is Orca running?";
        context.notice(attempt.id, Notice::Warning(warning.into()))
    };
    tokio::select! {
        biased;
        () = context.store.until_stopping() => Ok(None),
        done = call => done.map(Some),
        Err(error) = warn_later => Err(error),
    }
}

/// Dispatches the tab's task. Returns Orca's preamble only after the journal links the tab to the
/// attempt, because that link tells whose mail is whose.
async fn dispatch(
    context: &Arc<RunContext>,
    tabs: &Tabs,
    attempt: &Attempt,
    tab: &EmptyTab,
) -> Result<String> {
    let (tab, preamble) = tabs.dispatch(tab).await?;
    let binding = tabs.session.binding().await?;
    if context.store.state().binding.as_ref() != Some(&binding) {
        context.record(Event::Bound(binding))?;
    }
    context.record(Event::Placed { attempt: attempt.id, tab })?;
    context.sync().await?;
    Ok(preamble)
}
