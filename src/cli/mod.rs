//! The command line, with one file for each command. It parses arguments, asks and prints.

mod apply;
mod batch;
mod check;
mod closeout;
mod completions;
mod control;
mod demo;
mod design;
mod diff;
mod doctor;
mod exit;
mod hidden;
mod init;
mod issue;
mod json_result;
mod logs;
mod questions;
#[cfg(test)]
mod reference;
mod relay;
mod resume;
mod rewind;
mod run;
mod runs;
mod ship;
mod spinoff;
mod status;

use std::ffi::OsString;

use anyhow::Result;
use clap::{Parser, Subcommand};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub(crate) use exit::Exit;

const EXAMPLES: &str = "\
Examples:
  orca-flow demo                               See a run, with no agent and no cost
  orca-flow \"Build a login page\"               Plan, design, code, review, test and document
  orca-flow --config fixbug \"Login fails\"      Use another pipeline
  orca-flow --agent '*=codex' --dry-run        Show the plan with one agent for every step
  orca-flow resume                             Go on after a crash, a stop or a failure

Exit status: 0 done, 1 failed, 2 refused with nothing changed, 3 paused, 130 interrupted";

/// Takes an objective through a pipeline of coding agents
#[derive(Parser)]
#[command(name = "orca-flow", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: run::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Run a pipeline; the word `run` may be left out
    Run(run::Args),
    /// Go on with a run, rejoining workers that are still alive
    Resume(resume::Args),
    /// End a run's workers, and leave it resumable
    Stop(control::Stop),
    /// Say yes to a step that waits
    Approve(control::Approve),
    /// Say no to a step that waits, or send it back with what to change
    Reject(control::Reject),
    /// Answer a worker's question
    Answer(control::Answer),
    /// Show how a run stands
    Status(status::Args),
    /// List the repository's runs, or delete old ones
    Runs(runs::Args),
    /// Show what a step printed
    Logs(logs::Args),
    /// Show what a step, or the whole run, changed in the code
    Diff(diff::Args),
    /// Take the code and the artifacts back to just before a step
    Rewind(rewind::Args),
    /// Bring a run's result into this checkout
    Apply(apply::Args),
    /// Run many objectives or issues, each in a worktree of its own
    Batch(batch::Args),
    /// Hand a task to one agent in a new Orca worktree, or remove such a worktree
    Spinoff(spinoff::Args),
    /// Name the finished work, write its handoff, and close its Orca tab if asked
    Closeout(closeout::Args),
    /// See a run with scripts for agents: it needs only git, and costs nothing
    Demo(demo::Args),
    /// Hold work to a contract or a review, by running its tests and checking its quotes
    Check(check::Args),
    /// Deliver work as a pull request, or check that a commit is in service
    Ship(ship::Args),
    /// Read, pick, draft and comment on GitHub issues
    Issue(issue::Args),
    /// Give this project a pipeline of its own, in .orca/
    Init(init::Args),
    /// Build and edit pipelines in the browser
    Design(design::Args),
    /// Check git, Orca, the agents, the worktree, the config and notifications
    Doctor(doctor::Args),
    /// Print the JSON Schema of a config
    Schema,
    /// Print a shell's completion script
    Completions(completions::Args),
    #[command(hide = true)]
    Launcher(hidden::LauncherArgs),
    #[command(hide = true, name = "attend")]
    Job(hidden::JobArgs),
    #[command(hide = true, name = "envoy")]
    RemoteServer(hidden::RemoteServerArgs),
}

/// Runs the command that the process was started with.
pub fn main() -> std::process::ExitCode {
    if let Some(targets) =
        std::env::var("ORCA_FLOW_LOG").ok().and_then(|log| log.parse::<Targets>().ok())
    {
        let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
        tracing_subscriber::registry().with(log).with(targets).init();
    }
    dispatch(Cli::parse_from(std::env::args_os().map(escape_text_with_dash)))
        .unwrap_or_else(|error| {
            errln!("error: {error:#}");
            Exit::of_error(&error)
        })
        .into()
}

fn dispatch(cli: Cli) -> Result<Exit> {
    let Some(command) = cli.command else {
        run::objective::refuse_command_name(&cli.run)?;
        return run::run(cli.run);
    };
    match command {
        Command::Run(args) => run::run(args),
        Command::Resume(args) => resume::run(args),
        Command::Stop(args) => control::stop(args),
        Command::Approve(args) => control::approve(args),
        Command::Reject(args) => control::reject(args),
        Command::Answer(args) => control::answer(args),
        Command::Status(args) => status::run(args),
        Command::Runs(args) => runs::run(args),
        Command::Logs(args) => logs::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Rewind(args) => rewind::run(args),
        Command::Apply(args) => apply::run(args),
        Command::Check(args) => check::run(args),
        Command::Ship(args) => ship::run(args),
        Command::Issue(args) => issue::run(args),
        Command::Spinoff(args) => spinoff::run(args),
        Command::Closeout(args) => closeout::run(args),
        Command::Init(args) => init::run(args),
        Command::Design(args) => design::run(args),
        Command::Schema => {
            outln!("{:#}", crate::config::schema());
            Ok(Exit::Done)
        }
        Command::Demo(args) => demo::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Batch(args) => batch::run(args),
        Command::Launcher(args) => hidden::launcher(args),
        Command::Job(args) => hidden::job(args),
        Command::RemoteServer(_) => hidden::remote_server(),
    }
}

/// Puts a space before a word such as `"- fix the login"`, so that clap takes it as text. No flag
/// has a space in its name.
fn escape_text_with_dash(word: OsString) -> OsString {
    let name = word.to_str().and_then(|word| word.split('=').next()).unwrap_or_default();
    if name.starts_with('-') && name.contains(char::is_whitespace) {
        return [" ".into(), word].into_iter().collect::<OsString>();
    }
    word
}
