//! `orca-flow run --environment`: a batch of one entry, on another machine.

use anyhow::{Result, bail};

use super::{Assignment, BatchPlan};
use crate::batch::file::{Entry, Options, Subject};
use crate::batch::remote::Machine;
use crate::batch::{BatchStore, Console, Policy, Status, Verdict};
use crate::cli::run::{Args, objective};
use crate::cli::{Exit, block_on, past};
use crate::engine::status::RunStatus;

pub fn run(args: Args, machine: Machine) -> Result<Exit> {
    if args.worktree.as_ref().is_some_and(|pin| !pin.is_empty()) {
        bail!(
            "a run on {machine} gets a new worktree there; leave out --worktree and ORCA_FLOW_WORKTREE"
        );
    }
    let (here, objective) =
        (past::here()?, objective::given(&args)?.map_or_else(objective::ask, Ok)?);
    let (subject, overrides) = (Subject::Objective(objective), args.overrides());
    // An issue's text may change while its run is under way.
    let identity = serde_json::json!([
        machine,
        args.issue.clone().filter(|it| it != "next").unwrap_or(subject.digest()),
        args.config,
        overrides
    ]);
    let (name, options, after) =
        (args.issue.as_ref().map(|it| format!("issue {it}")), Options::default(), Vec::new());
    let entry = Entry { line: 1, name, subject, options, machine: None, after, campaign: 0 };
    let commission = BatchPlan {
        store: BatchStore::of(&here, identity.to_string().as_bytes()),
        what: format!("this objective on {machine}"),
        assignments: vec![Assignment {
            origin: String::new(),
            entry,
            config: args.config,
            overrides,
        }],
        policy: Policy { machines: vec![machine], max_parallel: 1, retry_failed: true },
        runtime: args.runtime,
        new: args.new,
        here,
    };
    block_on(follow(commission, args.watching.json))
}

async fn follow(commission: BatchPlan, json: bool) -> Result<Exit> {
    let Some(mut mission) = commission.open().await? else { return Ok(Exit::Interrupted) };
    let mut console = Console::new(json, mission.board.rows());
    if let Some(run) = mission.board.slots[0].run() {
        console.line(&format!("Picking up run {}; --new would start another.", run.id));
    }
    let is_interrupted = mission.drive(|board| console.update(board.rows())).await;
    console.summary(true);
    let row = mission.board.rows().remove(0);
    if row.verdict == Verdict::Succeeded {
        // As on this machine, the same command now means a new run.
        mission.store.clear()?;
        return Ok(Exit::Done);
    }
    console.line("The same command goes on with this run from here.");
    Ok(match row.status {
        Status::Refused => Exit::Refused,
        Status::Run(RunStatus::Interrupted) => Exit::Interrupted,
        _ if row.verdict == Verdict::Failed => Exit::Failed,
        _ if is_interrupted => Exit::Interrupted,
        _ => Exit::Paused,
    })
}
