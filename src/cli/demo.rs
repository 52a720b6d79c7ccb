//! `orca-flow demo`: the real engine on a scratch repository, with scripts in place of agents.

use anyhow::Result;

use super::Exit;
use super::run::OutputArgs;
use crate::journal::RuntimeKind;
use crate::runs::worktree::WorktreeRequest;
use crate::runs::{self, Nobody, StartRequest, demo};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let folder = demo::create_project()?;
    errln!(
        "[orca-flow] This is a demo, and no model is involved: shell scripts stand in for the agents.\n\
         [orca-flow] The engine, the failing test and the fix round are real. It works in {}",
        folder.display()
    );
    let request = StartRequest {
        folder,
        objective: Some(demo::OBJECTIVE.into()),
        runtime: Some(RuntimeKind::Local),
        worktree: WorktreeRequest::here(),
        output: args.output.into(),
        ..Default::default()
    };
    let plan = request.load_config()?;
    Ok(runs::start(request, plan, &Nobody)?.into())
}
