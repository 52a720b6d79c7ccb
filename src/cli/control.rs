//! `orca-flow stop`, `approve`, `reject` and `answer`: requests to a run, from any terminal.

use anyhow::Result;

use super::Exit;
use crate::runner::control::Request;
use crate::runs::control::{self, Delivered};
use crate::{platform, runs};

#[derive(clap::Args)]
pub(crate) struct Stop {
    /// The run's number or id [default: the latest here]
    run: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Approve {
    /// The step that waits [default: the only one]
    step: Option<String>,
    #[command(flatten)]
    run: RunArg,
}

#[derive(clap::Args)]
pub(crate) struct Reject {
    /// The step that waits [default: the only one]
    step: Option<String>,
    /// What to change. With words the step is revised; without, the run stops
    words: Vec<String>,
    #[command(flatten)]
    run: RunArg,
}

#[derive(clap::Args)]
pub(crate) struct Answer {
    /// The answer
    #[arg(required = true)]
    text: Vec<String>,
    /// The step whose worker asked [default: the one that asked first]
    #[arg(long)]
    step: Option<String>,
    #[command(flatten)]
    run: RunArg,
}

#[derive(clap::Args)]
struct RunArg {
    /// The run's number or id [default: the latest here]
    #[arg(long)]
    run: Option<String>,
}

pub(crate) fn stop(args: Stop) -> Result<Exit> {
    send(args.run, Request::Stop)
}

pub(crate) fn approve(args: Approve) -> Result<Exit> {
    send(args.run.run, Request::Approval { step: args.step, yes: true, words: String::new() })
}

pub(crate) fn reject(args: Reject) -> Result<Exit> {
    let words = args.words.join(" ");
    send(args.run.run, Request::Approval { step: args.step, yes: false, words })
}

pub(crate) fn answer(args: Answer) -> Result<Exit> {
    send(args.run.run, Request::Answer { step: args.step, text: args.text.join(" ") })
}

fn send(name: Option<String>, request: Request) -> Result<Exit> {
    let (here, run) = runs::find(name.as_deref())?;
    let resume = platform::command_line(["orca-flow", "resume"].into_iter().chain(name.as_deref()));
    match control::send(&here, &run, &request)? {
        Delivered::ToLiveRun(done) => outln!("{done}"),
        Delivered::ToStoppedRun(done) => outln!("{done} Go on with: {resume}"),
        Delivered::NothingToStop => outln!("Run {} is not running.", run.id),
    }
    Ok(Exit::Done)
}
