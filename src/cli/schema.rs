//! `orca-flow schema`: the JSON Schema of a config.

use super::Exit;
use crate::config;

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> anyhow::Result<Exit> {
    outln!("{:#}", config::schema());
    Ok(Exit::Done)
}
