//! Continues a run from its journal.

use super::coordinate::{archive_current, coordinate, load_config, remove_agent_leftovers};
use super::{Questions, Result, RunHistory, RuntimeBackend, missing_work, preflight};
use crate::config;
use crate::engine::{self, Phase, State};
use crate::journal::{Event, Invocation, Resume, RunOutcome, RuntimeKind};
use crate::model::plan::{Budget, Plan, Step};
use crate::report::Output;
use crate::runner::{RunStore, Setup};
use crate::util::error::UserError;
use crate::workspace::{RunDir, Workspace};

#[derive(Default)]
pub(crate) struct ResumeRequest {
    /// How many more fix rounds each judge may ask for.
    pub retries: Option<u32>,
    pub note: Option<String>,
    /// Whether to take the config as it is now.
    pub reload: bool,
    /// `None` keeps the run's runtime. `Some(None)` takes Orca if it is found.
    pub runtime: Option<Option<RuntimeKind>>,
    /// The limits that replace the run's own.
    pub budget: Budget,
    pub output: Output,
}

/// Drives `run` until it ends or pauses again.
pub(crate) fn resume(
    here: &Workspace,
    run: RunDir,
    request: ResumeRequest,
    questions: &dyn Questions,
) -> Result<RunOutcome> {
    let workspace = here.workspace_of(&run)?;
    let _lock = workspace.lock_for_resume(&run, "resume")?;
    let (history, journal) = RunHistory::open(run)?;
    let RunHistory { run, state, .. } = &history;
    let finish = state.conclusion.as_ref().map(|conclusion| conclusion.finish);
    if finish == Some(RunOutcome::Succeeded) && !request.reload {
        errln!("[orca-flow] Run {} has succeeded already, so there is nothing to resume.", run.id);
        return Ok(RunOutcome::Succeeded);
    }
    let new_plan = if request.reload { Some(reload_plan(state)?) } else { None };
    if !request.reload && has_config_changed(state) {
        let effect = "the run goes on with the version that it had. Add --reload for the new one";
        errln!("warning: {} has changed; {effect}", state.plan.source.name);
    }
    let backend = RuntimeBackend::find(request.runtime.unwrap_or(Some(state.invocation.runtime)))?;
    let budget = merged_budget(state, new_plan.as_ref(), request.budget);
    let plan = Plan { budget, ..new_plan.as_ref().unwrap_or(&state.plan).clone() };
    let is_due = |step: &Step| match state.step(&step.id) {
        Some((_, progress)) => !matches!(progress.phase, Phase::Passed | Phase::Skipped),
        None => preflight::is_selected(step),
    };
    preflight::check_git(&plan, &workspace)?;
    let machine = preflight::check(&plan, is_due, workspace.root(), backend.kind())?;
    let selector = backend.check_and_look_up(workspace.root())?;

    remove_agent_leftovers(&workspace)?;
    let checkpoints = history.checkpoints(&workspace)?;
    let has_failed = matches!(finish, Some(RunOutcome::Failed | RunOutcome::Unknown));
    let mut tree_after_failure = None;
    if workspace.is_git() {
        let tree = checkpoints.present_tree(None)?;
        // A live worker may have stashed the work for a moment.
        if !workspace.workers_alive(run) {
            missing_work::check(&history, &checkpoints, &tree, &workspace, questions)?;
        }
        if has_failed {
            tree_after_failure = Some(tree);
        }
    }
    let orca = backend.connect(&workspace, selector)?;

    let note = request.note.map(|note| note.trim().to_owned()).filter(|note| !note.is_empty());
    let first = Event::Resumed(Box::new(Resume {
        machine,
        plan: new_plan,
        runtime: Some(backend.kind()),
        budget: Some(budget),
        retries: request.retries.unwrap_or(u32::from(has_failed && note.is_some())),
        note,
        ..engine::resume(state, tree_after_failure.as_ref())
    }));
    let RunHistory { run, state, .. } = history;
    if workspace.current_run().as_ref() != Some(&run) {
        archive_current(&workspace, false).map_err(UserError::after_changes)?;
    }
    workspace.bring_back(&run).map_err(UserError::after_changes)?;
    let setup = Setup { store: RunStore::new(journal, state), workspace, run, checkpoints, orca };
    coordinate(setup, first, request.output).map_err(UserError::after_changes)
}

/// A limit from the command line wins. A limit that an earlier resume set holds until the config
/// changes that same limit.
fn merged_budget(state: &State, new_plan: Option<&Plan>, given: Budget) -> Budget {
    fn limit<T: PartialEq>(in_force: T, old_config: T, new_config: T) -> T {
        if new_config == old_config { in_force } else { new_config }
    }
    let (in_force, old) = (state.plan.budget, state.configured_budget);
    let new = new_plan.map_or(old, |plan| plan.budget);
    Budget {
        tokens: given.tokens.or(limit(in_force.tokens, old.tokens, new.tokens)),
        usd: given.usd.or(limit(in_force.usd, old.usd, new.usd)),
        minutes: given.minutes.or(limit(in_force.minutes, old.minutes, new.minutes)),
    }
}

/// Returns what `--config` must be to find the run's config again.
fn config_choice(state: &State) -> Option<String> {
    let path = state.plan.source.path.as_ref().map(|path| path.display().to_string());
    path.or(state.invocation.config.clone())
}

fn has_config_changed(state: &State) -> bool {
    let Invocation { typed_in, overrides, .. } = &state.invocation;
    let now = config::load(config_choice(state).as_deref(), typed_in, overrides);
    !now.is_ok_and(|now| now.plan.source.digest == state.plan.source.digest)
}

/// Loads the config again. Refuses a change that the work under way cannot follow.
fn reload_plan(state: &State) -> Result<Plan> {
    let Invocation { typed_in, overrides, .. } = &state.invocation;
    let plan = load_config(config_choice(state).as_deref(), typed_in, overrides)?;
    let old_folder = &state.plan.artifacts_dir;
    if plan.artifacts_dir != *old_folder {
        return Err(UserError::new("artifactsDir cannot change within a run")
            .hint(format!("set it back to {old_folder}, or start a new run")));
    }
    for (old, _) in state.open_attempts().filter_map(|attempt| state.step(&attempt.unit.step)) {
        let is_same_kind = |new: &Step| {
            new.work.is_command() == old.work.is_command()
                && new.writes == old.writes
                && new.fan_kind() == old.fan_kind()
        };
        if !plan.step(old.id.as_str()).is_some_and(is_same_kind) {
            let change = "the new config removes it or changes its kind or artifact";
            let refusal = UserError::new(format!("{} is at work, and {change}", old.id));
            return Err(refusal.hint("resume without --reload"));
        }
    }
    errln!("[orca-flow] Taking {} as it is now.", plan.source.name);
    Ok(plan)
}
