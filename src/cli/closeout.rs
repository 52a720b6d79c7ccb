//! `orca-flow closeout`: name the finished work, write its handoff, and close its tab.

use std::path::PathBuf;
use std::time::Duration;

use super::Exit;
use super::json_result::{Response, print_json};
use crate::handover::Result;
use crate::handover::closeout::{self, Closeout, CloseoutOptions, Notes};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The name to find the work by [default: the run's objective]
    #[arg(long, allow_hyphen_values = true)]
    name: Option<String>,
    /// Take a name longer than the 96 UTF-16 units that Orca shows
    #[arg(long)]
    allow_long: bool,
    /// The tab's label, of which about 25 characters show [default: the name]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    label: Option<String>,
    /// Something that is done, for the handoff; repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    done: Vec<String>,
    /// Something that is still open; repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    open: Vec<String>,
    /// What to do next; repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    next: Vec<String>,
    /// The run to describe [default: this worktree's latest]
    #[arg(long)]
    run: Option<String>,
    /// Write the handoff here [default: in the repository's git folder]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Close this Orca tab once all running work has ended
    #[arg(long)]
    close: bool,
    /// How long the tab must stay still before it is closed
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = seconds, requires = "close")]
    min_wait: Duration,
    /// How long to wait for running work; after that the tab stays open
    #[arg(long, value_name = "SECONDS", default_value = "1800", value_parser = seconds, requires = "close")]
    settle_timeout: Duration,
    /// Run every check, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Be the process that waits to close the tab
    #[arg(long, hide = true, exclusive = true)]
    watch: Option<PathBuf>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.1..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds from 0.1 to 86400")
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    match args.watch {
        Some(file) => print_json(async { Ok(Response::Performed(closeout::watch(&file).await)) }),
        None => print_json(close_out(args)),
    }
}

async fn close_out(args: Args) -> Result<Response> {
    let options = CloseoutOptions {
        name: args.name,
        run: args.run,
        allow_long: args.allow_long,
        label: args.label,
        notes: Notes { done: args.done, open: args.open, next: args.next, ..Notes::default() },
        out: args.out,
        close: args.close,
        min_wait: args.min_wait,
        timeout: args.settle_timeout,
    };
    let closeout = Closeout::check(options).await?;
    errln!("{}", closeout.summary());
    Ok(Response::of(args.dry_run, closeout.describe(), closeout.perform()).await)
}
