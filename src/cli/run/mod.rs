//! `orca-flow [run]`: starts a run, here or on a remote machine, or shows its plan.

mod args;
pub(crate) mod dry_run;
pub(crate) mod objective;
mod remote;

use anyhow::{Context, Result};

pub(crate) use self::args::{Args, OutputArgs, RuntimeChoice};
use super::Exit;
use super::questions::Person;
use crate::runs::worktree::WorktreeRequest;
use crate::runs::{self, StartRequest};
use crate::util::input;

pub(crate) fn run(args: Args) -> Result<Exit> {
    let folder = std::env::current_dir().context("cannot tell the current folder")?;
    if args.status_preview {
        return super::status::preview(&folder, args.output.into());
    }
    if let Some(name) = &args.environment {
        let machine = super::batch::machine(name)?;
        if !machine.is_here() && !args.dry_run {
            return remote::run(args, machine);
        }
    }
    let (selector, create) = (args.worktree.clone(), args.create_worktree);
    let mut request = StartRequest {
        folder,
        objective: None,
        config: args.config.clone(),
        overrides: args.overrides(),
        runtime: args.runtime.kind(),
        worktree: WorktreeRequest { selector, create, is_made_for_run: false },
        offers_earlier_runs: !args.new,
        output: args.output.into(),
    };
    // The config is checked first, because getting the objective may start an agent.
    let plan = request.load_config()?;
    request.objective = objective::given(&args)?;
    if args.dry_run {
        return dry_run::show(&request, &plan, args.environment.as_deref());
    }
    if request.objective.is_none() && !input::is_terminal() {
        request.objective = Some(objective::ask()?);
    }
    Ok(runs::start(request, plan, &Person)?.into())
}
