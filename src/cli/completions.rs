//! `orca-flow completions`: a shell's completion script.

use anyhow::Result;
use clap::CommandFactory;

use super::{Cli, Exit};

#[derive(clap::Args)]
pub(crate) struct Args {
    shell: clap_complete::Shell,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    // The generator panics if its output is closed.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "orca-flow", &mut script);
    outln!("{}", String::from_utf8_lossy(&script).trim_end());
    Ok(Exit::Done)
}
