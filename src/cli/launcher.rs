//! The hidden `launcher` command, which every worker is started by.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Exit;
use crate::runtime::launcher;

#[derive(clap::Args)]
pub struct Args {
    address: PathBuf,
    ticket: String,
    /// Leave the terminal, so that closing it does not end the worker
    #[arg(long)]
    detach: bool,
    /// The agent's name, for Orca to see in the tab's command
    #[arg(long)]
    agent: Option<String>,
    /// Keep a tab open for a run to speak to Orca from
    #[arg(long)]
    anchor: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    if args.anchor {
        outln!(
            "[orca-flow] A run gets its workers' mail through this tab, which closes when it ends."
        );
    } else if args.agent.is_some() {
        outln!("[orca-flow] This tab is ready for its step.");
    }
    super::block_on(async {
        if args.agent.as_deref() == Some("codex") {
            crate::orca::prepare_codex().await;
        }
        let went_well = launcher::run(&args.address, args.ticket, args.detach).await;
        Ok(if went_well.context("the run that opened this tab has gone")? {
            Exit::Done
        } else {
            Exit::Failed
        })
    })
}
