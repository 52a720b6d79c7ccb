//! `orca-flow issue`: GitHub issues as objectives.

use std::path::{Path, PathBuf};

use super::Exit;
use super::check::RunVariables;
use crate::checks::issue;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    /// The agent that screens and drafts [default: the first one installed]
    #[arg(long, global = true, env = issue::AGENT_VARIABLE)]
    agent: Option<String>,
    #[command(flatten)]
    variables: RunVariables,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the objective that `--issue NUMBER` runs
    Show { number: String },
    /// Pick the best open issue that is not already fixed, and print its objective
    Next {
        /// Comment on and close the issues that are shown to be fixed
        #[arg(long)]
        close_fixed: bool,
    },
    /// Have an agent draft an issue with its integrations and acceptance criteria
    New {
        #[arg(required = true)]
        idea: Vec<String>,
        /// File it on GitHub at once
        #[arg(long)]
        create: bool,
    },
    /// Check a draft and file it on GitHub
    Create {
        draft: PathBuf,
        /// Only check it
        #[arg(long)]
        dry_run: bool,
    },
    /// Post a file as a comment
    Comment {
        file: PathBuf,
        /// [default: the issue that the objective came from]
        #[arg(long, value_name = "NUMBER")]
        issue: Option<u64>,
        /// Close the issue as completed
        #[arg(long)]
        close: bool,
    },
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let agent = args.agent.as_deref();
    args.variables.run(|context| match args.action {
        Action::Show { number } => issue::show(Path::new("."), &number, agent),
        Action::Next { close_fixed } => issue::next(context, agent, close_fixed),
        Action::New { idea, create } => issue::draft(context, &idea.join(" "), agent, create),
        Action::Create { draft, dry_run } => issue::create(context, &draft, dry_run),
        Action::Comment { file, issue, close } => issue::comment(context, issue, &file, close),
    })
}
