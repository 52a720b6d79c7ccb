//! Turns an attempt into the job that a launcher gets.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::time::Duration;

use super::context::RunContext;
use super::{Error, Result};
use crate::agents::{Agent, Mode, Request};
use crate::engine::prompt::Brief;
use crate::engine::{Attempt, State};
use crate::journal::RuntimeKind;
use crate::model::plan::{AgentChoice, Step, Work};
use crate::runtime::{Screen, Task, TurnDir, WorkerSpec};
use crate::util::input;
use crate::workspace::Workspace;

/// Whether the agent runs as a person would run it, on a screen, rather than headless.
pub fn runs_interactively(step: &Step, agent: &AgentChoice, runtime: RuntimeKind) -> bool {
    let attended = input::is_terminal();
    match (runtime, step.headless) {
        (RuntimeKind::Local, _) => step.interview && attended,
        (RuntimeKind::Orca, Some(headless)) => !headless,
        (RuntimeKind::Orca, None) if Agent::of(agent).is_custom() => step.interview && attended,
        // With nobody there, a trust dialog would never be answered.
        (RuntimeKind::Orca, None) => step.interview || attended,
    }
}

pub(super) fn folder(context: &RunContext, attempt: &Attempt) -> TurnDir {
    TurnDir::of(&context.run.attempt(&attempt.unit, attempt.number), attempt.launch)
}

/// How much of its hard cap the attempt has left. A nudge always gets some time.
pub(super) fn time_left(run: &State, step: &Step, attempt: &Attempt) -> Duration {
    let limits = &step.limits;
    let left = limits.cap_ms.saturating_sub(run.worked_ms - attempt.started_worked_ms);
    Duration::from_millis(left.max(limits.nudge_ms.min(limits.cap_ms)))
}

pub(super) fn job(context: &RunContext, attempt: &Attempt) -> Result<WorkerSpec> {
    let cwd = context.cwd(attempt.worker_worktree.as_ref()).to_owned();
    let run = context.store.state();
    let artifacts = context.workspace.artifacts_path();
    let unplanned = || Error::Unplanned(attempt.unit.clone());
    let (role, brief) =
        run.role(&attempt.unit).zip(Brief::of(&run, attempt, &artifacts)).ok_or_else(unplanned)?;
    let (step, folder) = (role.step, folder(context, attempt).0);
    let screen = match &context.tabs {
        Some(_) if attempt.agent.is_some() => Screen::Tab,
        None if attempt.interactive && input::is_terminal() => Screen::User,
        _ => Screen::None,
    };
    let interactive = attempt.interactive && screen != Screen::None;
    let task = match (role.work(), &attempt.agent) {
        (_, Some(choice)) => {
            let resume = attempt.session.clone().filter(|_| Agent::of(choice).can_resume());
            let prompt = match attempt.turn.nudge.map(|nudge_reason| brief.nudge(nudge_reason)) {
                Some(nudge) if resume.is_some() => nudge,
                Some(nudge) => format!("{nudge}\n\nThis was the step:\n\n{}", brief.prompt()),
                None => brief.prompt(),
            };
            let git_dirs = match &attempt.worker_worktree {
                Some(worker_worktree) => {
                    Workspace::discover(&worker_worktree.path, &run.plan.artifacts_dir)?.git_dirs()
                }
                None => context.workspace.git_dirs(),
            };
            Task::Agent(Box::new(Request {
                choice: choice.clone(),
                mode: if interactive { Mode::Interactive } else { Mode::Headless },
                permissions: step.permissions,
                unattended: !run.plan.manual && screen != Screen::User,
                prompt,
                cwd: cwd.clone(),
                artifacts,
                git_dirs,
                scratch: folder.join("scratch"),
                ledger: context.agent_files(attempt.worker_worktree.as_ref()),
                resume,
                skills: named(&run.plan.skills, &step.skills),
                mcp: named(&run.plan.mcp_servers, &step.mcp),
            }))
        }
        (Work::Argv(words), None) => Task::Argv(brief.arguments(words)),
        (Work::Shell(line), None) => Task::Shell(line.clone()),
        (Work::Agent { .. }, None) => return Err(unplanned()),
    };
    let own: [(_, Option<OsString>); 4] = [
        ("ORCA_FLOW_STEP", Some(step.id.as_str().into())),
        ("ORCA_FLOW_ATTEMPT", Some(attempt.number.to_string().into())),
        ("ORCA_FLOW_OUT", Some(context.artifact(&role.artifact()).into())),
        ("ORCA_FLOW_ITEM", brief.item().map(Into::into)),
    ];
    let own = own.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
    Ok(WorkerSpec {
        task,
        cwd,
        env: context.env.iter().cloned().chain(own).collect(),
        bin: context.bin.clone(),
        folder,
        worktree_lock: context.workspace.worker_lock_path(),
        // A person may be talking to an interactive agent, so it is never cut off.
        cap_ms: (!interactive).then(|| time_left(&run, step, attempt).as_millis() as u64),
        screen,
    })
}

fn named<T: Clone>(all: &BTreeMap<String, T>, names: &[String]) -> BTreeMap<String, T> {
    names.iter().filter_map(|name| Some((name.clone(), all.get(name)?.clone()))).collect()
}
