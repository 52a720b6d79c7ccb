//! Keeps what Orca shows in step with the run: tabs open ahead and close behind, and the card moves.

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
use crate::journal::{Event, Finish, Outcome, Tab};
use crate::model::plan::AgentChoice;
use crate::model::{AttemptId, UnitId};
use crate::orca::TaskStatus;
use crate::runtime::orca::{Card, Session, Sign, Tabs};

/// The longest that the end of a run waits for Orca. Our tabs end by themselves after that.
const CLOSING_TIME: Duration = Duration::from_secs(8);

pub(super) struct OnOrca {
    over: oneshot::Sender<()>,
    following: JoinHandle<()>,
}

impl OnOrca {
    /// `None` on the local runtime.
    pub fn start(context: &Arc<RunContext>, services: &mut JoinSet<Result>) -> Option<Self> {
        services.spawn(mail::wait(context.clone(), context.tabs.as_ref()?.session.clone()));
        let (over, is_over) = oneshot::channel();
        Some(Self { over, following: tokio::spawn(follow(context.clone(), is_over)) })
    }

    /// Leaves nothing of ours open in Orca, but for workers that still live.
    pub async fn close(self) {
        let _ = self.over.send(());
        let _ = tokio::time::timeout(CLOSING_TIME, AbortOnDropHandle::new(self.following)).await;
    }
}

async fn follow(context: Arc<RunContext>, mut is_over: oneshot::Receiver<()>) {
    let Some(tabs) = &context.tabs else { return };
    let card = Card::new(tabs.session.clone());
    let mut open = HashMap::new();
    let mut changes = context.store.changes();
    let mut over = false;
    loop {
        {
            let run = changes.borrow_and_update();
            retire_finished(tabs, &run, &mut open);
            card.show(progress(&run));
        }
        if over {
            break;
        }
        tokio::select! {
            _ = changes.changed() => {}
            _ = &mut is_over => over = true,
        }
    }
    tokio::join!(card.close(), tabs.close());
}

/// Retires the tabs in `open` that their attempts have left, and adds those that are new.
fn retire_finished(tabs: &Tabs, run: &State, open: &mut HashMap<AttemptId, Tab>) {
    for (id, tab) in open
        .extract_if(|id, tab| !run.open.contains(id) || run.attempt(*id).tab.as_ref() != Some(tab))
    {
        let attempt = run.attempt(id);
        let passed =
            attempt.ruling.as_ref().is_some_and(|ruling| ruling.outcome == Outcome::Passed);
        let status = if passed { TaskStatus::Completed } else { TaskStatus::Failed };
        tabs.retire(tab, Some(status).filter(|_| attempt.turn.reported != Some(passed)));
    }
    open.extend(run.open_attempts().filter_map(|attempt| Some((attempt.id, attempt.tab.clone()?))));
}

fn progress(run: &State) -> String {
    let count =
        |counts: fn(&Phase) -> bool| run.steps.iter().filter(|step| counts(&step.phase)).count();
    let done = format!(
        "{}/{}",
        count(|phase| *phase == Phase::Passed),
        count(|phase| *phase != Phase::Skipped)
    );
    let running = run.each_step().filter(|(_, state)| state.phase == Phase::Running);
    let doing = match run.conclusion.as_ref().map(|conclusion| conclusion.finish) {
        Some(Finish::Succeeded) => "done".into(),
        Some(Finish::Failed | Finish::Unknown) => "failed".into(),
        Some(_) => "paused".into(),
        // Said while the last worker winds down, so that the end of the run need not wait for it.
        None if run
            .steps
            .iter()
            .all(|step| matches!(step.phase, Phase::Passed | Phase::Skipped)) =>
        {
            "done".into()
        }
        None if run.open_attempts().any(|attempt| attempt.dialog.is_some()) => "needs you".into(),
        None if run.open_questions().any(|question| question.blocks()) => "needs you".into(),
        None => running.map(|(step, _)| step.title.as_str()).take(4).collect::<Vec<_>>().join(", "),
    };
    format!("{done} {doing}")
}

pub(super) fn sign(run: &State, unit: &UnitId, agent: Option<&AgentChoice>) -> Sign {
    let title = run.step(&unit.step).map_or("", |(step, _)| &step.title);
    Sign {
        title: unit.part.name().map_or(title.to_owned(), |part| format!("{title} ({part})")),
        agent: agent
            .map(Agent::of)
            .filter(|agent| !agent.is_custom())
            .map_or("custom".into(), |agent| agent.name().into()),
    }
}

/// Opens tabs for the steps that come next.
pub(super) fn open_ahead(context: &RunContext) {
    let Some(tabs) = &context.tabs else { return };
    let run = context.store.state();
    let is_installed = |agent: &&AgentChoice| {
        !run.setting.missing.iter().any(|missing| missing == agent.program())
    };
    let signs = run
        .upcoming()
        .filter(|step| step.fan.is_none() && run.stopping.is_none())
        .filter_map(|step| {
            let agent = step.work.agents().iter().find(is_installed)?;
            Some(sign(&run, &UnitId::whole(step.id.clone()), Some(agent)))
        });
    tabs.open_ahead(signs);
}

/// Makes sure that the journal says which Orca Run we hold.
pub(super) async fn record_binding(context: &RunContext, session: &Session) -> Result {
    let binding = session.binding().await?;
    if context.store.state().binding.as_ref() != Some(&binding) {
        context.store.record(Event::Bound(binding))?;
    }
    Ok(())
}
