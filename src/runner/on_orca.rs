//! Keeps what Orca shows up to date with the run: the workers' tabs, and the worktree's card.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::task::AbortOnDropHandle;

use super::context::RunContext;
use super::{Result, mail};
use crate::agents::Agent;
use crate::engine::{Phase, State};
use crate::journal::{Outcome, RunOutcome, Tab};
use crate::model::plan::AgentChoice;
use crate::model::{AttemptId, UnitId};
use crate::orca::TaskStatus;
use crate::runtime::orca::{Card, TabLabel};
use crate::util::error::OkOrLog;

/// How long the end of a run waits for Orca. After that, the tabs close by themselves.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(8);

pub(super) struct OrcaMirror {
    /// Dropping this tells the task that the run has ended.
    running: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl OrcaMirror {
    /// Returns `None` on the local runtime.
    pub(crate) fn start(context: &Arc<RunContext>, services: &mut JoinSet<Result>) -> Option<Self> {
        services.spawn(mail::receive_all(context.clone(), context.tabs.as_ref()?.session.clone()));
        let (running, ended) = oneshot::channel();
        Some(Self { running, task: tokio::spawn(mirror(context.clone(), ended)) })
    }

    /// Closes all of the run's tabs, except the tabs of workers that are still alive.
    pub(crate) async fn close(self) {
        drop(self.running);
        tokio::time::timeout(CLOSE_TIMEOUT, AbortOnDropHandle::new(self.task)).await.ok_or_log();
    }
}

async fn mirror(context: Arc<RunContext>, mut ended: oneshot::Receiver<()>) {
    let Some(tabs) = &context.tabs else { return };
    let card = Card::new(tabs.session.clone());
    let mut open = HashMap::new();
    let mut changes = context.store.changes();
    let mut has_ended = false;
    loop {
        let finished = take_finished_tabs(&changes.borrow_and_update(), &mut open);
        card.show(progress_text(&context.store.state()));
        // A tab may close only after the end of its attempt is on the disk.
        if !finished.is_empty() && context.sync().await.ok_or_log().is_some() {
            finished.into_iter().for_each(|(tab, status)| tabs.close_finished(tab, status));
        }
        if has_ended {
            break;
        }
        tokio::select! {
            _ = changes.changed() => {}
            _ = &mut ended => has_ended = true,
        }
    }
    tokio::join!(card.close(), tabs.close());
}

/// Brings `open` up to date, and returns the tabs that no attempt uses any more. Each tab comes with
/// the status for its task, unless its worker has reported that status itself.
fn take_finished_tabs(
    run: &State,
    open: &mut HashMap<AttemptId, Tab>,
) -> Vec<(Tab, Option<TaskStatus>)> {
    let mut finished = Vec::new();
    for (id, tab) in open
        .extract_if(|id, tab| !run.open.contains(id) || run.attempt(*id).tab.as_ref() != Some(tab))
    {
        let attempt = run.attempt(id);
        let passed = attempt.result.as_ref().is_some_and(|ended| ended.outcome == Outcome::Passed);
        let status = if passed { TaskStatus::Completed } else { TaskStatus::Failed };
        finished
            .push((tab, if attempt.turn.reported == Some(passed) { None } else { Some(status) }));
    }
    open.extend(run.open_attempts().filter_map(|attempt| Some((attempt.id, attempt.tab.clone()?))));
    finished
}

fn progress_text(run: &State) -> String {
    let passed = run.steps.iter().filter(|step| step.phase == Phase::Passed).count();
    let total = run.steps.iter().filter(|step| step.phase != Phase::Skipped).count();
    let running = run.each_step().filter(|(_, state)| state.phase == Phase::Running);
    let doing = match run.conclusion.as_ref().map(|conclusion| conclusion.finish) {
        Some(RunOutcome::Succeeded) => "done".into(),
        Some(RunOutcome::Failed | RunOutcome::Unknown) => "failed".into(),
        Some(_) => "paused".into(),
        // This is written while the last worker ends, so that the run's end need not wait for Orca.
        None if passed == total => "done".into(),
        None if run.open_attempts().any(|attempt| attempt.dialog.is_some()) => "needs you".into(),
        None if run.open_questions().any(|question| question.blocks()) => "needs you".into(),
        None => running.map(|(step, _)| step.title.as_str()).take(4).collect::<Vec<_>>().join(", "),
    };
    format!("{passed}/{total} {doing}")
}

pub(super) fn tab_label(run: &State, unit: &UnitId, agent: Option<&AgentChoice>) -> TabLabel {
    let title = run.step(&unit.step).map_or("", |(step, _)| &step.title);
    TabLabel {
        title: unit.part.name().map_or(title.to_owned(), |part| format!("{title} ({part})")),
        agent: match agent.map(Agent::of) {
            Some(agent) if !agent.is_custom() => agent.name().into(),
            _ => "custom".into(),
        },
    }
}

/// Opens tabs for the steps that come next.
pub(super) fn open_tabs_ahead(context: &RunContext) {
    let Some(tabs) = &context.tabs else { return };
    let run = context.store.state();
    let is_installed = |agent: &&AgentChoice| {
        !run.machine.missing.iter().any(|missing| missing == agent.program())
    };
    for step in run.upcoming() {
        if run.stopping.is_none()
            && step.fan.is_none()
            && let Some(agent) = step.work.agents().iter().find(is_installed)
        {
            tabs.open_spare(tab_label(&run, &UnitId::whole(step.id.clone()), Some(agent)));
        }
    }
}
