//! `orca-flow spinoff`: hand a task to one agent, and remove its worktree afterwards.

use std::path::PathBuf;

use super::Exit;
use super::json_result::{Response, print_json};
use crate::handover::Result;
use crate::handover::spinoff::{
    self, Brief, Creation, CreationOptions, Removal, Repository, TerminalPrompt,
};
use crate::orca::{Client, Setup};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Start an agent on a task in a new Orca worktree, or in an open terminal
    Create(Box<Create>),
    /// Remove a spin-off's worktree and branch, unless work would be lost
    Remove(Remove),
}

#[derive(clap::Args)]
struct Create {
    /// The task in one line; it begins the prompt
    #[arg(long, allow_hyphen_values = true)]
    title: String,
    /// The name of the new worktree and its branch
    #[arg(long, required_unless_present = "terminal")]
    name: Option<String>,
    /// The rest of the prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// The rest of the prompt, from a file
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    prompt_file: Option<PathBuf>,
    /// A file for the agent to read first, committed as docs/handoff/<its name>
    #[arg(long, value_name = "FILE")]
    handoff: Option<PathBuf>,
    /// An agent's name, or a command line such as 'codex --model gpt-5'
    #[arg(long, default_value = "claude")]
    agent: String,
    /// The git ref to start from [default: the repository's default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Its parent in Orca's sidebar, such as `current` or `name:login`; git is not affected
    #[arg(long, value_name = "WORKTREE")]
    parent: Option<String>,
    /// Whether the repository's setup script runs
    #[arg(long, value_parser = ["run", "skip", "inherit"], default_value = "inherit")]
    setup: String,
    /// Link this file or folder of the main checkout into it, such as .env; repeatable
    #[arg(long, value_name = "NAME")]
    link: Vec<PathBuf>,
    /// The GitHub issue that it is for
    #[arg(long, value_name = "NUMBER")]
    issue: Option<u64>,
    /// A comment on its card in Orca
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    /// Its label in Orca's sidebar
    #[arg(long, value_name = "TEXT")]
    display_name: Option<String>,
    /// Bring it to the front in Orca
    #[arg(long)]
    activate: bool,
    /// Give the task to the agent in this terminal, and create nothing
    #[arg(long, value_name = "HANDLE", conflicts_with_all = [
        "name", "agent", "base", "parent", "setup", "link", "issue", "comment", "display_name",
        "activate",
    ])]
    terminal: Option<String>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Remove {
    /// The name of the worktree
    #[arg(long)]
    name: String,
    /// Remove it even if work would be lost
    #[arg(long)]
    force: bool,
    /// Delete its branch on the remote too
    #[arg(long)]
    delete_remote_branch: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    /// A paired Orca, by name; a pairing code is read from ORCA_PAIRING_CODE
    #[arg(long, value_name = "NAME", env = "ORCA_ENVIRONMENT", hide_env_values = true)]
    environment: Option<String>,
    /// The repository's id in Orca, where its path or remote does not tell
    #[arg(long, value_name = "ID")]
    repo_id: Option<String>,
    /// The git remote [default: the main checkout's upstream, origin, or the only one]
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// Run every check, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    match args.action {
        Action::Create(args) => print_json(create(*args)),
        Action::Remove(args) => print_json(remove(args)),
    }
}

async fn create(args: Create) -> Result<Response> {
    let Create { title, prompt, prompt_file, handoff, common, .. } = args;
    let brief = Brief::read(&title, prompt.as_deref(), prompt_file.as_deref(), handoff.as_deref())?;
    let (orca, dry_run) = (spinoff::connect(common.environment.as_deref()).await?, common.dry_run);
    if let Some(terminal) = args.terminal {
        let prompt = TerminalPrompt::check(orca, terminal.into(), brief).await?;
        return Ok(Response::of(dry_run, prompt.describe(), prompt.perform()).await);
    }
    let options = CreationOptions {
        name: args.name.unwrap_or_default(),
        agent: args.agent,
        base: args.base,
        parent: args.parent,
        setup: match args.setup.as_str() {
            "run" => Setup::Run,
            "skip" => Setup::Skip,
            _ => Setup::Inherit,
        },
        issue: args.issue,
        comment: args.comment,
        label: args.display_name,
        activate: args.activate,
        links: args.link,
        fetch: !dry_run,
    };
    let creation = Creation::check(common.repository(orca).await?, brief, options).await?;
    Ok(Response::of(dry_run, creation.describe(), creation.perform()).await)
}

async fn remove(Remove { name, force, delete_remote_branch, common }: Remove) -> Result<Response> {
    let repo = common.repository(spinoff::connect(common.environment.as_deref()).await?).await?;
    let removal = Removal::check(repo, &name, force, delete_remote_branch).await?;
    Ok(Response::of(common.dry_run, removal.describe(), removal.perform()).await)
}

impl Common {
    async fn repository(&self, orca: Client) -> Result<Repository> {
        Repository::find(orca, self.remote.as_deref(), self.repo_id.as_deref()).await
    }
}
