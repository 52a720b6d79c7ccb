//! `orca-flow status`: how a run stands, read from its journal.

use std::path::Path;

use anyhow::{Context, Result};

use super::Exit;
use super::past::{RunHistory, find, here};
use crate::config::scaffold;
use crate::util::input;
use crate::{platform, report};

#[derive(clap::Args)]
pub struct Args {
    /// The run's number or id [default: the latest one here]
    run: Option<String>,
    /// Print the object of status.js
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let here = here()?;
    let run = find(&here, args.run.as_deref())?;
    // Asked first, or a run that ends in between would seem to have died.
    let attended = here.coordinator_alive(&run);
    let RunHistory { run, state, .. } = RunHistory::read(run)?;
    if args.json {
        let artifacts = match here.workspace_of(&run) {
            Ok(there) if there.current_run().as_ref() == Some(&run) => there.artifacts_path(),
            there => there.unwrap_or(here).history_path().join(&run.id),
        };
        let status = report::status(&state, &run, &artifacts, attended);
        outln!("{}", serde_json::to_string_pretty(&status)?);
    } else {
        outln!("{}", report::overview(&state, &run, attended));
    }
    Ok(Exit::Done)
}

/// `--status-preview`: writes a sample page into the nearest `.orca` folder.
pub fn preview(cwd: &Path, open: bool) -> Result<Exit> {
    let orca_dir = scaffold::orca_dir(cwd);
    let folder = orca_dir.join("status-preview");
    let page =
        report::preview(&folder).with_context(|| format!("cannot write {}", folder.display()))?;
    outln!("A sample status page: {}", page.display());
    if open && input::is_terminal() {
        let _ = platform::open_in_browser(page);
    }
    Ok(Exit::Done)
}
