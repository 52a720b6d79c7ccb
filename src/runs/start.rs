//! Starts a run: checks all that can be checked, finds a worktree, and records the first event.

use std::path::PathBuf;

use super::coordinate::{archive_current, coordinate, load_config, remove_agent_leftovers};
use super::list::{self, StoredRun};
use super::worktree::{self, WorktreeChoice, WorktreeRequest};
use super::{Questions, Result, ResumeRequest, RuntimeBackend, objective, preflight};
use crate::config;
use crate::engine::{Phase, State};
use crate::git::TreeId;
use crate::journal::{Checkpoint, Event, Invocation, Journal, RunOutcome, RuntimeKind, Start};
use crate::model::plan::{Overrides, Plan, StepId};
use crate::report::Output;
use crate::runner::{RunStore, Setup};
use crate::util::error::{OkOrLog, UserError};
use crate::workspace::{Checkpoints, KitRun, Workspace};

#[derive(Default)]
pub(crate) struct StartRequest {
    /// The folder that the run is started from. The config is looked for from there.
    pub folder: PathBuf,
    /// `None` asks the person for one.
    pub objective: Option<String>,
    /// `--config` as typed.
    pub config: Option<String>,
    pub overrides: Overrides,
    /// `None` takes Orca if it is found.
    pub runtime: Option<RuntimeKind>,
    pub worktree: WorktreeRequest,
    /// Whether to offer the worktree's unfinished runs before a new run starts.
    pub offers_earlier_runs: bool,
    pub output: Output,
}

impl StartRequest {
    pub(crate) fn load_config(&self) -> Result<Plan> {
        load_config(self.config.as_deref(), &self.folder, &self.overrides)
    }

    /// Returns whether the run uses the artifacts of the worktree's last run.
    fn continues_last_run(&self) -> bool {
        self.overrides.from.is_some() || !self.overrides.only.is_empty()
    }
}

/// Runs `plan`, which [`StartRequest::load_config`] gave, until the run ends or pauses.
pub(crate) fn start(
    mut request: StartRequest,
    mut plan: Plan,
    questions: &dyn Questions,
) -> Result<RunOutcome> {
    let here = Workspace::discover(&request.folder, &plan.artifacts_dir)?;
    // Leftovers can hold secrets, so they are removed even if the run is refused below. A failure
    // matters only in the run's own worktree, where they are removed again under the lock.
    remove_agent_leftovers(&here).ok_or_log();
    preflight::check_artifacts_dir(&plan, &here)?;
    let backend = RuntimeBackend::find(request.runtime)?;
    let machine = preflight::check(&plan, preflight::is_selected, here.root(), backend.kind())?;
    let mut selector = backend.check_and_look_up(here.root())?;
    let choice = WorktreeChoice::of(&request.worktree, &plan, &here);
    let existing = choice.existing_worktree(&here, &backend, questions)?;

    let mut kit_run = None;
    if let Some(workspace) = &existing
        && request.offers_earlier_runs
        && !request.continues_last_run()
    {
        match list::choose(workspace, questions)? {
            Some(StoredRun::Own(run)) => {
                let resume = ResumeRequest { output: request.output, ..Default::default() };
                return super::resume(workspace, run, resume, questions);
            }
            Some(StoredRun::Kit(run)) => {
                let selected = plan.steps.iter().filter(|step| preflight::is_selected(step));
                let mut ids = selected.map(|step| step.id.to_string());
                request.overrides.from = ids.find(|id| !run.succeeded.contains(id));
                request.objective = Some(run.objective.clone());
                let choice = request.config.as_deref();
                plan = config::load(choice, &request.folder, &request.overrides)?.plan;
                kit_run = Some(*run);
            }
            None => {}
        }
    }
    let objective = request.objective.take().map_or_else(|| objective::ask(questions), Ok)?;

    let is_new_worktree = existing.is_none();
    let workspace = existing.map_or_else(|| worktree::create(&here, &backend, &objective), Ok)?;
    if workspace.root() != here.root() {
        selector = None;
    }
    request.worktree.is_made_for_run |= is_new_worktree;
    let mark = |error| if is_new_worktree { UserError::after_changes(error) } else { error };
    preflight::check_git(&plan, &workspace).map_err(mark)?;
    let mut lock = workspace.lock_for_new_run("run").map_err(|error| mark(error.into()))?;
    let orca = backend.connect(&workspace, selector).map_err(mark)?;
    remove_agent_leftovers(&workspace).map_err(mark)?;

    let begin = || {
        let last = archive_last_run(&workspace, &request, &plan, kit_run.as_ref())?;
        let carried = carried_steps(&plan, kit_run.as_ref(), last.as_ref());
        let run = workspace.new_run(&request.folder)?;
        lock.set_run(&run)?;
        let checkpoints = Checkpoints::open(&workspace, &run, [])?;
        let base = checkpoints.take(None, &[])?;
        // The last run may be pruned later, so this run keeps the tree too. If git has deleted the
        // tree already, the run continues without it.
        let origin = last.and_then(|last| inherited_origin(last, &base));
        let origin = origin.and_then(|tree| checkpoints.keep(tree).ok_or_log());
        let invocation = Invocation {
            typed_in: request.folder,
            config: request.config,
            overrides: request.overrides,
            runtime: backend.kind(),
            worktree: workspace.root().to_owned(),
            branch: workspace.branch(),
            created: request.worktree.is_made_for_run,
        };
        let id = run.id.clone();
        let start = Start { run: id, objective, plan, invocation, machine, base, origin, carried };
        let store = RunStore::new(Journal::create(&run.journal())?, State::default());
        let setup = Setup { store, workspace, run, checkpoints, orca };
        coordinate(setup, Event::Started(Box::new(start)), request.output)
    };
    begin().map_err(UserError::after_changes)
}

/// Moves the last run into the history. Returns its state if the new run continues its work.
fn archive_last_run(
    workspace: &Workspace,
    request: &StartRequest,
    plan: &Plan,
    kit_run: Option<&KitRun>,
) -> Result<Option<State>> {
    if let Some(kit_run) = kit_run {
        if kit_run.id.is_some() {
            archive_current(workspace, false)?;
        }
        workspace.bring_back_kit(kit_run)?;
        return Ok(None);
    }
    let continues = request.continues_last_run();
    let last = archive_current(workspace, continues)?.map(|history| history.state);
    Ok(last.filter(|last| continues && last.plan.source.name == plan.source.name))
}

/// Returns the tree that the last run's work began on. Returns `None` if commits were made since
/// that run, because they may be somebody else's work.
fn inherited_origin(last: State, base: &Checkpoint) -> Option<TreeId> {
    let head_at = |index: usize| &last.checkpoints[index].head;
    let is_unmoved = base.head == *head_at(0) || base.head == *head_at(last.latest_checkpoint);
    if is_unmoved { last.origin } else { None }
}

/// Returns the steps that passed in the run that is continued, and that do not run again.
fn carried_steps(plan: &Plan, kit_run: Option<&KitRun>, last: Option<&State>) -> Vec<StepId> {
    let mut passed: Vec<StepId> = Vec::new();
    if let Some(kit_run) = kit_run {
        passed.extend(kit_run.succeeded.iter().map(|id| id.as_str().into()));
    } else if let Some(last) = last {
        for (step, progress) in last.each_step() {
            let was_carried = progress.phase == Phase::Skipped && last.carried.contains(&step.id);
            if progress.phase == Phase::Passed || was_carried {
                passed.push(step.id.clone());
            }
        }
    }
    passed.retain(|id| plan.step(id.as_str()).is_some_and(|step| !preflight::is_selected(step)));
    passed
}
