//! Asks an agent something, by running one of the small built-in pipelines.

use std::path::PathBuf;

use crate::checks::{Context, Result, failed};
use crate::journal::{RunOutcome, RuntimeKind};
use crate::model::plan::Overrides;
use crate::runs::worktree::WorktreeRequest;
use crate::runs::{self, Nobody, Output, StartRequest};

/// The `artifactsDir` of these pipelines. It is apart from the folder of the user's own runs.
const ARTIFACTS: &str = ".orca/issues";

/// Runs the pipeline `name` in this checkout, and returns the path of its `artifact`.
pub(crate) fn run(
    context: &Context,
    name: &str,
    artifact: &str,
    objective: &str,
    agent: Option<&str>,
) -> Result<PathBuf> {
    let agents = agent.iter().map(|agent| format!("*={agent}")).collect();
    let run_pipeline = || {
        let request = StartRequest {
            folder: context.repo.root.clone(),
            objective: Some(runs::objective::checked(objective)?),
            config: Some(name.into()),
            overrides: Overrides { agents, ..Overrides::default() },
            runtime: Some(RuntimeKind::Local),
            worktree: WorktreeRequest::here(),
            offers_earlier_runs: false,
            output: Output { keeps_stdout_free: true, ..Output::default() },
        };
        let plan = request.load_config()?;
        runs::start(request, plan, &Nobody)
    };
    match run_pipeline() {
        Ok(RunOutcome::Succeeded) => return Ok(context.repo.root.join(ARTIFACTS).join(artifact)),
        Ok(_) => {}
        Err(error) => errln!("error: {error}"),
    }
    let choose = format!("{} chooses its agent", super::AGENT_VARIABLE);
    Err(failed(format!("the pipeline {name} did not finish (see above); {choose}")))
}
