//! `orca-flow [run]`: checks all that can be checked, finds a worktree, and starts a run in it.

mod args;
mod chooser;
mod dry_run;
pub mod objective;
pub mod place;

use std::path::Path;

use anyhow::{Context, Result};

pub use self::args::{Args, Watching};
use self::chooser::Earlier;
use self::place::Choice;
use super::coordinate::{self, Coordination};
use super::host::RuntimeBackend;
use super::{Exit, preflight, resume};
use crate::config::{self, Loaded};
use crate::engine::{Phase, State};
use crate::journal::{Checkpoint, Event, Invocation, Journal, Start};
use crate::model::plan::{Overrides, Plan, Selection, StepId};
use crate::workspace::{Checkpoints, KitRun, Workspace};

pub fn run(args: Args) -> Result<Exit> {
    let cwd = std::env::current_dir().context("cannot tell the current folder")?;
    if args.status_preview {
        return super::status::preview(&cwd, !args.watching.no_open_status);
    }
    let machine = args.environment.as_deref().map(super::errand::machine).transpose()?;
    if let Some(machine) = machine.filter(|machine| !machine.is_here() && !args.dry_run) {
        return super::errand::elsewhere::run(args, machine);
    }
    let loaded = load(args.config.as_deref(), &cwd, &args.overrides())?;
    let here = Workspace::discover(&cwd, &loaded.plan.artifacts_dir)?;
    let objective = objective::given(&args)?;
    if args.dry_run {
        return dry_run::show(&args, &loaded, &here, objective.as_deref());
    }
    let objective = match objective {
        None if !crate::util::input::is_terminal() => Some(objective::ask()?),
        objective => objective,
    };
    super::block_on(start(args, &cwd, loaded, here, objective))
}

/// Loads a config and shows its warnings.
pub fn load(choice: Option<&str>, cwd: &Path, overrides: &Overrides) -> Result<Loaded> {
    let loaded = config::load(choice, cwd, overrides)?;
    loaded.warnings.iter().for_each(|warning| errln!("{warning}"));
    Ok(loaded)
}

async fn start(
    args: Args,
    cwd: &Path,
    mut loaded: Loaded,
    here: Workspace,
    mut objective: Option<String>,
) -> Result<Exit> {
    // Leftovers can hold secrets, so they go even if the run is refused below. A failure counts
    // only in the worktree that the run gets, which is healed again under its lock.
    let _ = coordinate::heal(&here);
    preflight::check_artifacts_dir(&loaded.plan, &here)?;
    let host = RuntimeBackend::find(args.runtime)?;
    let is_selected = |step: &crate::model::plan::Step| step.selection == Selection::Selected;
    let setting = preflight::check(&loaded.plan, is_selected, here.root(), host.kind())?;
    let choice = Choice::of(&args, &loaded.plan, &here);
    let ((), known) =
        tokio::try_join!(host.check(), async { Ok(host.look_up(here.root()).await) })?;
    let existing = choice.settle(&here, &host).await?;

    let (mut overrides, mut kit) = (args.overrides(), None);
    if let Some(workspace) = existing.as_ref().filter(|_| !args.new && !args.inherits()) {
        // Nobody should be offered a choice that a live run would void.
        let picked =
            match workspace.current_run().is_some_and(|run| workspace.coordinator_alive(&run)) {
                true => None,
                false => chooser::choose(workspace)?,
            };
        match picked {
            Some(Earlier::Ours(run)) => return resume::picked(workspace, run, args.watching).await,
            Some(Earlier::Kit(run)) => {
                overrides.from = first_undone(&loaded.plan, &run);
                loaded = config::load(args.config.as_deref(), cwd, &overrides)?;
                objective = Some(run.objective.clone());
                kit = Some(run);
            }
            None => {}
        }
    }
    let objective = objective.map_or_else(objective::ask, Ok)?;
    let created = existing.is_none() || args.made_worktree;
    let workspace = match existing {
        Some(workspace) => workspace,
        None => place::create(&here, &host, &objective).await?,
    };

    preflight::check_git(&loaded.plan, &workspace)?;
    let mut lock = workspace.lock_for_new_run("run")?;
    let known = known.filter(|_| workspace.root() == here.root());
    let selector = host.worktree(&workspace, known).await?;
    coordinate::heal(&workspace)?;
    let last = archive(&workspace, &loaded.plan, args.inherits(), kit.as_ref())?;
    let mut carried = match &kit {
        Some(kit) => kit.succeeded.iter().map(|id| id.as_str().into()).collect(),
        None => last.as_ref().map(passed).unwrap_or_default(),
    };
    carried.retain(|id| loaded.plan.step(id.as_str()).is_some_and(|step| !is_selected(step)));
    let run = workspace.new_run(cwd)?;
    lock.set_run(&run)?;
    let checkpoints = Checkpoints::open(&workspace, &run, [])?;
    let invocation = Invocation {
        typed_in: cwd.to_owned(),
        config: args.config.clone(),
        overrides,
        runtime: host.kind(),
        worktree: workspace.root().to_owned(),
        branch: workspace.branch(),
        created,
    };
    let base = checkpoints.take(None, &[])?;
    // The earlier run may be pruned, so this one keeps the tree too; one that is gone is done without.
    let origin = last.and_then(|last| origin(last, &base));
    let origin = origin.and_then(|tree| checkpoints.keep(tree).ok());
    let start = Start {
        run: run.id.clone(),
        objective,
        plan: loaded.plan,
        invocation,
        setting,
        base,
        origin,
        carried,
    };
    let journal = Journal::create(&run.journal())?;
    let (state, first) = (State::default(), Event::Started(Box::new(start)));
    let (orca, watching, orca_dir) =
        (host.orca().cloned().zip(selector), args.watching, loaded.orca_dir);
    Coordination {
        journal,
        state,
        first,
        workspace,
        run,
        checkpoints,
        orca,
        watching,
        orca_dir,
        lock,
    }
    .run()
    .await
}

fn first_undone(plan: &Plan, kit: &KitRun) -> Option<String> {
    let selected = plan.steps.iter().filter(|step| step.selection == Selection::Selected);
    selected.map(|step| step.id.to_string()).find(|id| !kit.succeeded.contains(id))
}

/// Moves the last run into the history. Gives it if the new one goes on with its work.
fn archive(
    workspace: &Workspace,
    plan: &Plan,
    inherits: bool,
    kit: Option<&KitRun>,
) -> Result<Option<State>> {
    if let Some(kit) = kit {
        if kit.id.is_some() {
            coordinate::archive_current(workspace, false)?;
        }
        workspace.bring_back_kit(kit)?;
        return Ok(None);
    }
    let last = coordinate::archive_current(workspace, inherits)?;
    Ok(last
        .map(|last| last.state)
        .filter(|last| inherits && last.plan.source.name == plan.source.name))
}

/// The tree that the last run's work began on. Commits made since that run may be anybody's, so
/// after one the work begins anew.
fn origin(last: State, base: &Checkpoint) -> Option<crate::git::TreeId> {
    let head = |place: usize| &last.checkpoints[place].head;
    let is_unmoved = [head(0), head(last.latest_checkpoint)].contains(&&base.head);
    last.origin.filter(|_| is_unmoved)
}

fn passed(state: &State) -> Vec<StepId> {
    let passed = state.each_step().filter(|(step, its)| {
        its.phase == Phase::Passed
            || its.phase == Phase::Skipped && state.carried.contains(&step.id)
    });
    passed.map(|(step, _)| step.id.clone()).collect()
}
