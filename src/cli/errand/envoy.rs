//! The hidden command that another machine starts in a terminal here.

use std::path::PathBuf;

use anyhow::Result;

use super::vet;
use crate::batch::job::Pipeline;
use crate::batch::remote;
use crate::cli::{Exit, block_on, past};
use crate::config;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, required = true)]
    serve: bool,
}

pub fn run(_: Args) -> Result<Exit> {
    let here = past::here()?;
    block_on(async {
        remote::server::serve(&here, async |commit, all| obstacles(&here, commit, all).await)
            .await?;
        Ok(Exit::Done)
    })
}

async fn obstacles(here: &Workspace, commit: &str, pipelines: &[Pipeline]) -> Vec<String> {
    let mut problems = Vec::from_iter(missing(here, commit));
    for Pipeline { carried, overrides, runtime, .. } in pipelines {
        let Some(carried) = carried else { continue };
        // The config was checked where it came from; only its agents can be missing here.
        let orca_dir = config::orca_dir(&here.root().join(PathBuf::from_iter(&carried.folder)));
        let plan =
            config::check(&carried.text, &carried.name, orca_dir.as_deref(), overrides).draft;
        problems.extend(vet::staff(here, &plan, *runtime).errors);
    }
    if let Some(pipeline) = pipelines.first() {
        problems.extend(vet::runtime(pipeline.runtime).await);
    }
    problems.dedup();
    problems
}

/// A commit that has only been pushed is fetched.
fn missing(here: &Workspace, commit: &str) -> Option<String> {
    let git = here.git().env("GIT_TERMINAL_PROMPT", "0");
    let object = format!("{commit}^{{commit}}");
    let is_there = || git.run(&["cat-file", "-e", "--end-of-options", &object]).is_ok();
    let fetched = (!is_there()).then(|| git.run(&["fetch", "--all", "--quiet"]))?;
    // Git's own message may hold a token in the remote's address.
    let fetch = if fetched.is_ok() { "does not bring it" } else { "fails there" };
    (!is_there()).then(|| {
        format!(
            "commit {commit:.12} is missing in {}, and `git fetch` {fetch}; push it first",
            here.root().display()
        )
    })
}
