//! Keeps what Orca shows up to date with the run: the workers' tabs, and the worktree's card.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::{oneshot, watch};

use super::context::RunContext;
use crate::agents::Agent;
use crate::engine::{Phase, State, status};
use crate::journal::{Outcome, RunOutcome, Tab};
use crate::model::plan::AgentChoice;
use crate::model::{AttemptId, UnitId};
use crate::orca::TaskStatus;
use crate::runtime::orca::{TabLabel, show_on_card};
use crate::util::error::OkOrLog;

/// Follows the run until the sender of `ended` is dropped. Then closes all of the run's tabs, except
/// the tabs of workers that are still alive. Does nothing on the local runtime.
pub(super) async fn mirror(context: Arc<RunContext>, mut ended: oneshot::Receiver<()>) {
    let Some(tabs) = &context.tabs else { return };
    let (card, progress) = watch::channel(String::new());
    let follow = async {
        let mut open = HashMap::new();
        let mut changes = context.store.changes();
        let mut has_ended = false;
        loop {
            let finished = take_finished_tabs(&changes.borrow_and_update(), &mut open);
            let text = progress_text(&context.store.state());
            if *card.borrow() != text {
                card.send_replace(text);
            }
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
        drop(card);
        tabs.close().await;
    };
    tokio::join!(follow, show_on_card(&tabs.session, progress));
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
    let (passed, total) = status::progress(run);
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
