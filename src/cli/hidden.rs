//! The hidden commands, which orca-flow starts itself. Their names and flags must stay as they are,
//! because the other side may be another release.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Exit;
use crate::batch::job::{self, JobId};
use crate::batch::remote;
use crate::runtime::launcher;
use crate::util::blocking::block_on;
use crate::{orca, platform, runs};

#[derive(clap::Args)]
pub(crate) struct LauncherArgs {
    address: PathBuf,
    ticket: String,
    /// Leave the terminal, so that closing it does not end the worker
    #[arg(long)]
    detach: bool,
    /// The agent's name, for Orca to see in the tab's command
    #[arg(long)]
    agent: Option<String>,
    /// Keep a tab open for a run to speak to Orca from
    #[arg(long = "anchor")]
    control_terminal: bool,
}

#[derive(clap::Args)]
pub(crate) struct JobArgs {
    job: JobId,
}

#[derive(clap::Args)]
pub(crate) struct RemoteServerArgs {
    #[arg(long, required = true)]
    serve: bool,
}

/// Starts and watches one worker.
pub(crate) fn launcher(args: LauncherArgs) -> Result<Exit> {
    if args.control_terminal {
        outln!(
            "[orca-flow] A run gets its workers' mail through this tab, which closes when it ends."
        );
    } else if args.agent.is_some() {
        outln!("[orca-flow] This tab is ready for its step.");
    }
    let succeeded = block_on(async {
        if args.agent.as_deref() == Some("codex") {
            orca::prepare_codex().await;
        }
        launcher::run(&args.address, args.ticket, args.detach).await
    });
    let succeeded = succeeded.context("the run that opened this tab has gone")?;
    Ok(if succeeded { Exit::Done } else { Exit::Failed })
}

/// Performs one job of a batch.
pub(crate) fn job(args: JobArgs) -> Result<Exit> {
    platform::leave_terminal();
    Ok(job::perform(&runs::current_workspace()?, &args.job)?.map_or(Exit::Done, Exit::from))
}

/// Serves a batch on another machine, which has started this command in a terminal here.
pub(crate) fn remote_server() -> Result<Exit> {
    block_on(remote::server::serve(runs::current_workspace()?))?;
    Ok(Exit::Done)
}
