//! Turns an attempt into the `WorkerSpec` that a launcher gets.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use super::context::{RunContext, role_of, turn_dir};
use super::{Error, Result};
use crate::agents::{Agent, Mode, Request};
use crate::engine::prompt::PromptContext;
use crate::engine::{Attempt, State};
use crate::journal::RuntimeKind;
use crate::model::plan::{AgentChoice, Step, Work};
use crate::platform::input;
use crate::runtime::{Screen, Task, WorkerSpec};
use crate::util::blocking::unblock;
use crate::workspace::Workspace;

/// Returns whether the agent runs with its own user interface. Otherwise it runs headless.
pub(crate) fn runs_interactively(step: &Step, agent: &AgentChoice, runtime: RuntimeKind) -> bool {
    let attended = input::is_terminal();
    match (runtime, step.headless) {
        (RuntimeKind::Local, _) => step.interview && attended,
        (RuntimeKind::Orca, Some(headless)) => !headless,
        (RuntimeKind::Orca, None) if Agent::of(agent).is_custom() => step.interview && attended,
        // Without a person, nobody would answer a trust dialog.
        (RuntimeKind::Orca, None) => step.interview || attended,
    }
}

/// Returns how much of its hard cap the attempt has left. A nudge always gets some time.
pub(super) fn time_left(run: &State, step: &Step, attempt: &Attempt) -> Duration {
    let limits = &step.limits;
    let left = limits.cap_ms.saturating_sub(run.worked_ms - attempt.started_worked_ms);
    Duration::from_millis(left.max(limits.nudge_ms.min(limits.cap_ms)))
}

pub(super) async fn build(context: &RunContext, attempt: &Attempt) -> Result<WorkerSpec> {
    let git_dirs = git_dirs(context, attempt).await?;
    let cwd = context.cwd(attempt.worker_worktree.as_ref()).to_owned();
    let run = context.store.state();
    let artifacts = context.workspace.artifacts_path();
    let not_in_plan = || Error::NotInPlan(attempt.unit.clone());
    let role = role_of(&run, attempt)?;
    let prompts = PromptContext::of(&run, attempt, &artifacts).ok_or_else(not_in_plan)?;
    let (step, folder) = (role.step, turn_dir(&context.run, attempt).0);
    let screen = match &context.tabs {
        Some(_) if attempt.agent.is_some() => Screen::Tab,
        None if attempt.interactive && input::is_terminal() => Screen::User,
        _ => Screen::None,
    };
    let interactive = attempt.interactive && screen != Screen::None;
    let task = match (role.work(), &attempt.agent) {
        (_, Some(choice)) => {
            let resume =
                if Agent::of(choice).can_resume() { attempt.session.clone() } else { None };
            let prompt = match attempt.turn.nudge.map(|reason| prompts.nudge(reason)) {
                Some(nudge) if resume.is_some() => nudge,
                Some(nudge) => format!("{nudge}\n\nThis was the step:\n\n{}", prompts.prompt()),
                None => prompts.prompt(),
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
                edit_log_dir: context.agent_files(attempt.worker_worktree.as_ref()),
                resume,
                skills: select(&run.plan.skills, &step.skills),
                mcp: select(&run.plan.mcp_servers, &step.mcp),
            }))
        }
        (Work::Argv(words), None) => Task::Argv(prompts.arguments(words)),
        (Work::Shell(line), None) => Task::Shell(line.clone()),
        (Work::Agent { .. }, None) => return Err(not_in_plan()),
    };
    let mut env = context.env.clone();
    env.push(("ORCA_FLOW_STEP".into(), step.id.as_str().into()));
    env.push(("ORCA_FLOW_ATTEMPT".into(), attempt.number.to_string().into()));
    env.push(("ORCA_FLOW_OUT".into(), context.artifact(&role.artifact()).into()));
    if let Some(item) = prompts.item() {
        env.push(("ORCA_FLOW_ITEM".into(), item.into()));
    }
    let time_left = time_left(&run, step, attempt).as_millis() as u64;
    Ok(WorkerSpec {
        task,
        cwd,
        env,
        bin: context.bin.clone(),
        folder,
        worktree_lock: context.workspace.worker_lock_path(),
        // A person may be talking to an interactive agent, so it is never stopped at its cap.
        cap_ms: if interactive { None } else { Some(time_left) },
        screen,
    })
}

/// Returns the git folders that an agent must be allowed to write.
async fn git_dirs(context: &RunContext, attempt: &Attempt) -> Result<Vec<PathBuf>> {
    let (Some(worktree), Some(_)) = (attempt.worker_worktree.clone(), &attempt.agent) else {
        return Ok(context.workspace.git_dirs());
    };
    let plan = context.store.state().plan.clone();
    Ok(unblock(move || Workspace::discover(&worktree.path, &plan.artifacts_dir)).await?.git_dirs())
}

fn select<T: Clone>(all: &BTreeMap<String, T>, names: &[String]) -> BTreeMap<String, T> {
    names.iter().filter_map(|name| Some((name.clone(), all.get(name)?.clone()))).collect()
}
