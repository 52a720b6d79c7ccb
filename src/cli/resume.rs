//! `orca-flow resume`: continues a run from its journal.

use anyhow::Result;

use super::Exit;
use super::questions::Person;
use super::run::{OutputArgs, RuntimeChoice};
use crate::model::plan::Budget;
use crate::runs::{self, ResumeRequest};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run's number or id [default: the latest here]
    run: Option<String>,
    /// Allow this many more fix rounds
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// Guidance for the agent that fixes; after a failed run it also allows one more fix round
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// Take the config as it is now, rather than as the run began with it
    #[arg(long)]
    reload: bool,
    /// Where agents run from now on [default: as before]
    #[arg(long, value_enum)]
    runtime: Option<RuntimeChoice>,
    /// The run's new budget in tokens
    #[arg(long, value_name = "N", help_heading = "Budget")]
    budget_tokens: Option<u64>,
    /// The run's new budget in US dollars
    #[arg(long, value_name = "USD", value_parser = positive, help_heading = "Budget")]
    budget_usd: Option<f64>,
    /// The run's new budget in minutes of work
    #[arg(long, value_name = "N", value_parser = positive, help_heading = "Budget")]
    budget_minutes: Option<f64>,
    #[command(flatten)]
    output: OutputArgs,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.parse::<f64>().ok();
    number.filter(|n| n.is_finite() && *n > 0.0).ok_or("give a number above 0, such as 12.5")
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let (here, run) = runs::find(args.run.as_deref())?;
    let (tokens, usd, minutes) = (args.budget_tokens, args.budget_usd, args.budget_minutes);
    let request = ResumeRequest {
        retries: args.retries,
        note: args.note,
        reload: args.reload,
        runtime: args.runtime.map(RuntimeChoice::kind),
        budget: Budget { tokens, usd, minutes },
        output: args.output.into(),
    };
    Ok(runs::resume(&here, run, request, &Person)?.into())
}
