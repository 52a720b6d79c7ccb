//! `orca-flow run --environment`: a batch of one entry, on a remote machine.

use anyhow::{Result, bail};

use super::{Args, Person, objective};
use crate::batch::file::{Entry, Options, Subject};
use crate::batch::remote::Machine;
use crate::batch::{
    BatchPlan, BatchStore, Console, EntryOutcome, EntryStatus, PlannedEntry, Policy,
};
use crate::cli::Exit;
use crate::engine::status::RunStatus;
use crate::runs;
use crate::util::error::UserError;

pub(crate) fn run(args: Args, machine: Machine) -> Result<Exit> {
    if args.worktree.as_ref().is_some_and(|selector| !selector.is_empty()) {
        let fix = "leave out --worktree and ORCA_FLOW_WORKTREE";
        bail!("a run on {machine} gets a new worktree there; {fix}");
    }
    let Some(mut batch) = plan(&args, machine)?.open()? else { return Ok(Exit::Interrupted) };
    let mut console = Console::new(args.output.json, batch.board.rows());
    if let Some(run) = batch.board.slots[0].run() {
        console.line(&format!("Picking up run {}; --new would start another.", run.id));
    }
    batch.drive(|board| console.update(board.rows()));
    console.summary(true);
    let row = batch.board.rows().remove(0);
    if row.verdict == EntryOutcome::Succeeded {
        // The same command starts a new run from here on, as it does on this machine.
        batch.store.clear().map_err(UserError::after_changes)?;
        return Ok(Exit::Done);
    }
    console.line("The same command goes on with this run from here.");
    Ok(match row.status {
        EntryStatus::Run(RunStatus::Interrupted) => Exit::Interrupted,
        _ if row.verdict == EntryOutcome::Failed => Exit::Failed,
        _ if batch.was_interrupted() => Exit::Interrupted,
        _ => Exit::Paused,
    })
}

fn plan(args: &Args, machine: Machine) -> Result<BatchPlan> {
    let here = runs::current_workspace()?;
    let objective = objective::given(args)?.map_or_else(|| runs::objective::ask(&Person), Ok)?;
    let subject = Subject::Objective(objective);
    let overrides = args.overrides();
    // An issue is identified by its number, because its text may change during the run.
    let work = args.issue.clone().filter(|issue| issue != "next").unwrap_or(subject.digest());
    let identity = serde_json::json!([machine, work, args.config, overrides]);
    let name = args.issue.as_ref().map(|issue| format!("issue {issue}"));
    let (options, after, location) = (Options::default(), Vec::new(), String::new());
    let entry = Entry { line: 1, name, subject, options, machine: None, after, group: 0 };
    Ok(BatchPlan {
        store: BatchStore::of(&here, identity.to_string().as_bytes()),
        description: format!("this objective on {machine}"),
        entries: vec![PlannedEntry { location, entry, config: args.config.clone(), overrides }],
        policy: Policy { machines: vec![machine], max_parallel: 1, retry_failed: true },
        runtime: args.runtime.kind(),
        starts_over: args.new,
        here,
    })
}
