//! `orca-flow resume`: goes on with a run from its journal.

use anyhow::{Result, bail};

use super::coordinate::{self, Coordination};
use super::host::{RuntimeBackend, RuntimeChoice};
use super::run::{self, Watching};
use super::{Exit, missing_work, past, preflight};
use crate::config;
use crate::engine::{self, Phase, State};
use crate::journal::{Event, Finish, Journal, Resume};
use crate::model::plan::{Budget, Plan, Step};
use crate::workspace::{Checkpoints, RunDir, Workspace};

#[derive(Default, clap::Args)]
pub struct Args {
    /// The run's number or id [default: the latest here]
    run: Option<String>,
    /// Allow this many more fix rounds
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// Guidance for the agent that fixes; after a failed run it also allows one more fix round
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// Take the config as it is now, rather than as the run began with it
    #[arg(long)]
    reload: bool,
    /// Where agents run from now on [default: as before]
    #[arg(long, value_enum)]
    runtime: Option<RuntimeChoice>,
    /// The run's new budget in tokens
    #[arg(long, value_name = "N", help_heading = "Budget")]
    budget_tokens: Option<u64>,
    /// The run's new budget in US dollars
    #[arg(long, value_name = "USD", value_parser = positive, help_heading = "Budget")]
    budget_usd: Option<f64>,
    /// The run's new budget in minutes of work
    #[arg(long, value_name = "N", value_parser = positive, help_heading = "Budget")]
    budget_minutes: Option<f64>,
    #[command(flatten)]
    watching: Watching,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|n: &f64| n.is_finite() && *n > 0.0)
        .ok_or("give a number above 0, such as 12.5")
}

pub fn run(args: Args) -> Result<Exit> {
    let here = past::here()?;
    let run = past::find(&here, args.run.as_deref())?;
    super::block_on(resume(&here, run, args))
}

/// Resumes the run that was picked from the list at start-up.
pub async fn picked(here: &Workspace, run: RunDir, watching: Watching) -> Result<Exit> {
    resume(here, run, Args { watching, ..Args::default() }).await
}

async fn resume(here: &Workspace, run: RunDir, args: Args) -> Result<Exit> {
    let workspace = here.workspace_of(&run)?;
    let lock = workspace.lock_for_resume(&run, "resume")?;
    let mut state = State::default();
    let journal = Journal::open(&run.journal(), |record| state.apply(&record))?;
    let finish = state.conclusion.as_ref().map(|conclusion| conclusion.finish);
    if finish == Some(Finish::Succeeded) && !args.reload {
        errln!("[orca-flow] Run {} has succeeded already, so there is nothing to resume.", run.id);
        return Ok(Exit::Done);
    }
    let plan = new_plan(&state, args.reload)?;
    let host = RuntimeBackend::find(args.runtime.unwrap_or(state.invocation.runtime.into()))?;
    let is_due = |step: &Step| match state.step(&step.id) {
        Some((_, state)) => !matches!(state.phase, Phase::Passed | Phase::Skipped),
        None => step.selection == crate::model::plan::Selection::Selected,
    };
    let (old, was) = (state.plan.budget, state.configured_budget);
    let is = plan.as_ref().map_or(was, |plan| plan.budget);
    let budget = Budget {
        tokens: args.budget_tokens.or(limit(old.tokens, was.tokens, is.tokens)),
        usd: args.budget_usd.or(limit(old.usd, was.usd, is.usd)),
        minutes: args.budget_minutes.or(limit(old.minutes, was.minutes, is.minutes)),
    };
    let planned = Plan { budget, ..plan.clone().unwrap_or_else(|| Plan::clone(&state.plan)) };
    preflight::check_git(&planned, &workspace)?;
    let setting = preflight::check(&planned, is_due, workspace.root(), host.kind())?;
    let ((), known) =
        tokio::try_join!(host.check(), async { Ok(host.look_up(workspace.root()).await) })?;
    let selector = host.worktree(&workspace, known).await?;

    coordinate::heal(&workspace)?;
    let checkpoints = Checkpoints::open(&workspace, &run, &state.checkpoints)?;
    let tree = workspace.is_git().then(|| checkpoints.present_tree(None)).transpose()?;
    // A live worker may have put the work aside for a moment.
    if let Some(tree) = tree.as_ref().filter(|_| !workspace.workers_alive(&run)) {
        missing_work::check(&state, &checkpoints, tree, &workspace, &run)?;
    }
    if workspace.current_run().as_ref() != Some(&run) {
        coordinate::archive_current(&workspace, false)?;
    }
    workspace.bring_back(&run)?;
    let failed = matches!(finish, Some(Finish::Failed | Finish::Unknown));
    let note = args.note.map(|note| note.trim().to_owned()).filter(|note| !note.is_empty());
    let first = Event::Resumed(Box::new(Resume {
        setting,
        plan,
        runtime: Some(host.kind()),
        budget: Some(budget),
        retries: args.retries.unwrap_or(u32::from(failed && note.is_some())),
        note,
        ..engine::resume(&state, tree.as_deref().filter(|_| failed))
    }));
    let (orca, watching) = (host.orca().cloned().zip(selector), args.watching);
    let orca_dir = config::orca_dir(&state.invocation.typed_in);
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

/// A limit that an earlier resume set holds until the config changes that very limit.
fn limit<T: PartialEq>(in_force: T, was_configured: T, is_configured: T) -> T {
    if is_configured == was_configured { in_force } else { is_configured }
}

/// The config as it is now, if that is asked for. Otherwise says so if it has changed.
fn new_plan(state: &State, reload: bool) -> Result<Option<Plan>> {
    let (asked, old) = (&state.invocation, &state.plan);
    let path = old.source.path.as_ref().map(|path| path.display().to_string());
    let choice = path.as_deref().or(asked.config.as_deref());
    if !reload {
        let now = config::load(choice, &asked.typed_in, &asked.overrides);
        if !now.is_ok_and(|now| now.plan.source.digest == old.source.digest) {
            errln!(
                "warning: {} has changed; the run goes on with the version that it had. Add --reload for the new one",
                old.source.name
            );
        }
        return Ok(None);
    }
    let plan = run::load(choice, &asked.typed_in, &asked.overrides)?.plan;
    if plan.artifacts_dir != old.artifacts_dir {
        bail!(
            "artifactsDir cannot change within a run; set it back to {}, or start a new run",
            old.artifacts_dir
        );
    }
    let is_recast = |step: &Step| {
        plan.step(step.id.as_str()).is_none_or(|new| {
            (new.work.is_command(), &new.writes, new.fan_kind())
                != (step.work.is_command(), &step.writes, step.fan_kind())
        })
    };
    let mut busy = state.open_attempts().filter_map(|attempt| state.step(&attempt.unit.step));
    if let Some((step, _)) = busy.find(|(step, _)| is_recast(step)) {
        bail!(
            "{} is at work, and the new config removes it or changes its kind or artifact; resume without --reload",
            step.id
        );
    }
    errln!("[orca-flow] Taking {} as it is now.", plan.source.name);
    Ok(Some(plan))
}
