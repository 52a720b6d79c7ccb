//! `orca-flow status`: shows a run's state, read from its journal.

use std::path::Path;

use anyhow::{Context, Result};

use super::Exit;
use crate::config::scaffold;
use crate::runs::{self, Output, RunHistory};
use crate::util::error::OkOrLog;
use crate::{platform, report};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run's number or id [default: the latest one here]
    run: Option<String>,
    /// Print the object of status.js
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let (here, run) = runs::find(args.run.as_deref())?;
    // The coordinator is checked first. Otherwise a run that ends now would seem to have died.
    let has_coordinator = here.coordinator_alive(&run);
    let RunHistory { run, state, .. } = RunHistory::read(run)?;
    if args.json {
        let artifacts = match here.workspace_of(&run) {
            Ok(there) if there.current_run().as_ref() == Some(&run) => there.artifacts_path(),
            there => there.unwrap_or(here).history_path().join(&run.id),
        };
        let status = report::status(&state, &run, &artifacts, has_coordinator);
        outln!("{}", serde_json::to_string_pretty(&status)?);
    } else {
        outln!("{}", report::overview(&state, &run, has_coordinator));
    }
    Ok(Exit::Done)
}

/// `--status-preview`: writes a sample page into the nearest `.orca` folder.
pub(crate) fn preview(cwd: &Path, output: Output) -> Result<Exit> {
    let folder = scaffold::orca_dir(cwd).join("status-preview");
    let page =
        report::preview(&folder).with_context(|| format!("cannot write {}", folder.display()))?;
    outln!("A sample status page: {}", page.display());
    if output.may_open_page {
        platform::open_in_browser(page).ok_or_log();
    }
    Ok(Exit::Done)
}
