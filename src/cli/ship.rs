//! `orca-flow ship`: delivery, and the stages of a shipcheck.

use std::path::PathBuf;
use std::time::Duration;

use super::Exit;
use super::check::{RunVariables, seconds};
use crate::checks::ship::{self, DeliveryOptions, Shipcheck};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    stage: Stage,
    /// The commit or branch that a shipcheck is about [default: HEAD]
    #[arg(long, global = true, value_name = "REVISION", env = "ORCA_FLOW_SHIP_COMMIT")]
    commit: Option<String>,
    /// Between two looks at CI or at the deployment
    #[arg(long, global = true, value_name = "SECONDS", env = "ORCA_FLOW_SHIP_INTERVAL")]
    #[arg(default_value = "10", value_parser = seconds)]
    interval: Duration,
    /// How long to wait [default: 45 minutes for CI; the checklist's for the deployment]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    variables: RunVariables,
}

#[derive(clap::Subcommand)]
enum Stage {
    /// Commit the work on a branch, push it and open a pull request with the report
    Deliver {
        /// Of the commit and the pull request [default: the objective's first line]
        #[arg(long)]
        title: Option<String>,
        /// The pull request's text [default: the run's report]
        #[arg(long, value_name = "FILE")]
        report: Option<PathBuf>,
        /// The branch to push [default: this one, or a new one if this one is protected]
        #[arg(long)]
        branch: Option<String>,
        /// The branch to merge into [default: the one that the work began on]
        #[arg(long, value_name = "BRANCH")]
        into: Option<String>,
        /// Open the pull request as a draft
        #[arg(long)]
        draft: bool,
        /// Let the merge close the issue that the objective came from
        #[arg(long)]
        closes: bool,
    },
    /// Check the two checklist files, and take a missing one from a draft
    Checklists {
        /// [default: DRAFT.md among the artifacts]
        draft: Option<PathBuf>,
    },
    /// Wait for the commit's CI; after a failure, fix or rerun as a diagnosis says
    Ci {
        /// [default: CI_FIX.md among the artifacts]
        diagnosis: Option<PathBuf>,
    },
    /// Compare the names of required secrets with GitHub, Vercel or Cloudflare
    Secrets,
    /// Wait until the deployment serves the commit
    Live,
    /// Demand every flow at 390 and 1440 px, light and dark, with screenshots
    Smoke {
        /// [default: SMOKE.md among the artifacts]
        results: Option<PathBuf>,
    },
    /// Push a proven fix branch, or file an issue, for each regression
    Regressions {
        /// [default: TRIAGE.md among the artifacts]
        triage: Option<PathBuf>,
    },
    /// Print SHIPPED, SHIPPED WITH REGRESSIONS, NOT SHIPPED or BLOCKED
    Verdict,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let Args { stage, commit: revision, interval, timeout: limit, variables } = args;
    variables.run(|context| {
        let check = &Shipcheck { context, revision, interval, limit };
        match stage {
            Stage::Deliver { title, report, branch, into, draft, closes } => {
                let options = DeliveryOptions { title, report, branch, into, draft, closes };
                ship::deliver(context, options)
            }
            Stage::Checklists { draft } => check.run(ship::Stage::Checklists, draft),
            Stage::Ci { diagnosis } => check.run(ship::Stage::Ci, diagnosis),
            Stage::Secrets => check.run(ship::Stage::Secrets, None),
            Stage::Live => check.run(ship::Stage::Live, None),
            Stage::Smoke { results } => check.run(ship::Stage::Smoke, results),
            Stage::Regressions { triage } => check.run(ship::Stage::Regressions, triage),
            Stage::Verdict => ship::verdict(check),
        }
    })
}
