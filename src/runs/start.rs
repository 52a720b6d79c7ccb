//! Starts a run: checks all that can be checked, finds a worktree, and records the first event.

use std::path::{Path, PathBuf};

use super::coordinate::{archive_current, coordinate, remove_agent_leftovers};
use super::earlier::{self, StoredRun};
use super::worktree::{self, WorktreeChoice, WorktreeRequest};
use super::{Questions, Result, ResumeRequest, RuntimeBackend, objective, preflight};
use crate::config::{self, Loaded};
use crate::engine::{Phase, State};
use crate::git::TreeId;
use crate::journal::{Checkpoint, Event, Invocation, Journal, RunOutcome, RuntimeKind, Start};
use crate::model::plan::{Overrides, Plan, Selection, StepId};
use crate::orca::Selector;
use crate::report::Output;
use crate::runner::{RunStore, Setup};
use crate::util::error::{OkOrLog, UserError};
use crate::workspace::{Checkpoints, KitRun, RunDir, Workspace};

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
        Ok(load_config(self.config.as_deref(), &self.folder, &self.overrides)?.plan)
    }

    /// Returns whether the run uses the artifacts of the worktree's last run.
    fn continues_last_run(&self) -> bool {
        self.overrides.from.is_some() || !self.overrides.only.is_empty()
    }
}

/// Loads a config and prints its warnings.
pub(crate) fn load_config(
    choice: Option<&str>,
    folder: &Path,
    overrides: &Overrides,
) -> Result<Loaded> {
    let loaded = config::load(choice, folder, overrides)?;
    for warning in &loaded.warnings {
        errln!("{warning}");
    }
    Ok(loaded)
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
    let selector_of_here = backend.check_and_look_up(here.root())?;
    let choice = WorktreeChoice::of(&request.worktree, &plan, &here);
    let existing = choice.existing_worktree(&here, &backend, questions)?;

    let mut kit_run = None;
    if let Some(workspace) = &existing
        && request.offers_earlier_runs
        && !request.continues_last_run()
    {
        match earlier::choose(workspace, questions)? {
            Some(StoredRun::Own(run)) => {
                let resume = ResumeRequest { output: request.output, ..Default::default() };
                return super::resume(workspace, run, resume, questions);
            }
            Some(StoredRun::Kit(run)) => {
                request.overrides.from = first_unfinished_step(&plan, &run);
                request.objective = Some(run.objective.clone());
                let choice = request.config.as_deref();
                plan = config::load(choice, &request.folder, &request.overrides)?.plan;
                kit_run = Some(*run);
            }
            None => {}
        }
    }
    let objective = match request.objective.take() {
        Some(objective) => objective,
        None => objective::checked(&questions.objective().unwrap_or_default())?,
    };

    let start = Start { objective, plan, machine, ..Start::default() };
    let mut new_run = NewRun { request, backend, kit_run, start };
    match existing {
        Some(workspace) if workspace.root() == here.root() => {
            new_run.run_in(workspace, selector_of_here)
        }
        Some(workspace) => new_run.run_in(workspace, None),
        None => {
            let workspace = worktree::create(&here, &new_run.backend, &new_run.start.objective)?;
            new_run.request.worktree.is_made_for_run = true;
            new_run.run_in(workspace, None).map_err(UserError::after_changes)
        }
    }
}

/// A run that has passed its checks and has not begun yet.
struct NewRun {
    request: StartRequest,
    backend: RuntimeBackend,
    /// The run of the Node kit that this run continues.
    kit_run: Option<KitRun>,
    /// The first event, as far as it is known.
    start: Start,
}

impl NewRun {
    fn run_in(self, workspace: Workspace, selector: Option<Selector>) -> Result<RunOutcome> {
        preflight::check_git(&self.start.plan, &workspace)?;
        let mut lock = workspace.lock_for_new_run("run")?;
        let orca = self.backend.connect(&workspace, selector)?;
        remove_agent_leftovers(&workspace)?;
        let begin = || {
            let last = self.archive_last_run(&workspace)?;
            let run = workspace.new_run(&self.request.folder)?;
            lock.set_run(&run)?;
            let checkpoints = Checkpoints::open(&workspace, &run, [])?;
            let output = self.request.output;
            let first = self.first_event(&workspace, &run, &checkpoints, last)?;
            let store = RunStore::new(Journal::create(&run.journal())?, State::default());
            coordinate(Setup { store, workspace, run, checkpoints, orca }, first, output)
        };
        begin().map_err(UserError::after_changes)
    }

    /// Moves the last run into the history. Returns its state if this run continues its work.
    fn archive_last_run(&self, workspace: &Workspace) -> Result<Option<State>> {
        if let Some(kit_run) = &self.kit_run {
            if kit_run.id.is_some() {
                archive_current(workspace, false)?;
            }
            workspace.bring_back_kit(kit_run)?;
            return Ok(None);
        }
        let continues = self.request.continues_last_run();
        let Some(last) = archive_current(workspace, continues)? else { return Ok(None) };
        if continues && last.state.plan.source.name == self.start.plan.source.name {
            return Ok(Some(last.state));
        }
        Ok(None)
    }

    fn first_event(
        self,
        workspace: &Workspace,
        run: &RunDir,
        checkpoints: &Checkpoints,
        last: Option<State>,
    ) -> Result<Event> {
        let Self { request, backend, kit_run, start } = self;
        let mut carried = match &kit_run {
            Some(kit_run) => kit_run.succeeded.iter().map(|id| id.as_str().into()).collect(),
            None => last.as_ref().map(passed_steps).unwrap_or_default(),
        };
        carried.retain(|id| {
            start.plan.step(id.as_str()).is_some_and(|step| !preflight::is_selected(step))
        });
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
        let start = Start { run: run.id.clone(), invocation, base, origin, carried, ..start };
        Ok(Event::Started(Box::new(start)))
    }
}

fn first_unfinished_step(plan: &Plan, kit_run: &KitRun) -> Option<String> {
    let selected = plan.steps.iter().filter(|step| step.selection == Selection::Selected);
    selected.map(|step| step.id.to_string()).find(|id| !kit_run.succeeded.contains(id))
}

/// Returns the tree that the last run's work began on. Returns `None` if commits were made since
/// that run, because they may be somebody else's work.
fn inherited_origin(last: State, base: &Checkpoint) -> Option<TreeId> {
    let head_at = |index: usize| &last.checkpoints[index].head;
    if base.head == *head_at(0) || base.head == *head_at(last.latest_checkpoint) {
        return last.origin;
    }
    None
}

fn passed_steps(state: &State) -> Vec<StepId> {
    let passed = state.each_step().filter(|(step, progress)| {
        progress.phase == Phase::Passed
            || progress.phase == Phase::Skipped && state.carried.contains(&step.id)
    });
    passed.map(|(step, _)| step.id.clone()).collect()
}
