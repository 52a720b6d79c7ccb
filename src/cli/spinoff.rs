//! `orca-flow spinoff`: hand a task to one agent, and remove its worktree afterwards.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::json_result::{Reached, report};
use super::{Exit, errand, past};
use crate::batch::remote::Machine;
use crate::handover::spinoff::{
    Brief, Creation, Delivery, Placement, Removal, RemovalOptions, Site,
};
use crate::orca::{self, Client, Setup};

#[derive(clap::Args)]
pub struct Args {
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

pub fn run(args: Args) -> Result<Exit> {
    match args.action {
        Action::Create(args) => report(create(*args)),
        Action::Remove(args) => report(remove(args)),
    }
}

async fn create(args: Create) -> Result<Reached> {
    let Create { title, prompt, prompt_file, handoff, common, .. } = &args;
    let brief = Brief::read(title, prompt.as_deref(), prompt_file.as_deref(), handoff.as_deref())?;
    let (orca, dry_run) = (common.orca().await?, common.dry_run);
    if let Some(terminal) = args.terminal {
        let delivery = Delivery::check(orca, terminal.into(), &brief).await?;
        return Ok(match dry_run {
            true => Reached::Plan(delivery.describe()),
            false => Reached::Work(delivery.perform().await),
        });
    }
    let site = common.site(orca).await?;
    let placement = Placement {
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
    };
    let creation = Creation::check(site, brief, placement, !dry_run).await?;
    Ok(match dry_run {
        true => Reached::Plan(creation.describe()),
        false => Reached::Work(creation.perform().await),
    })
}

async fn remove(args: Remove) -> Result<Reached> {
    let Remove { name, force, delete_remote_branch, common } = args;
    let site = common.site(common.orca().await?).await?;
    let removal =
        Removal::check(site, &name, RemovalOptions { force, delete_remote_branch }).await?;
    Ok(match common.dry_run {
        true => Reached::Plan(removal.describe()),
        false => Reached::Work(removal.perform().await),
    })
}

impl Common {
    async fn orca(&self) -> Result<Client> {
        let local = Client::new(orca::find()?.context(
            "spinoff needs Orca, whose CLI was not found; install it, or set ORCA_CLI_COMMAND",
        )?);
        let named = self.environment.as_deref().filter(|name| !name.is_empty());
        let machine = named.map(errand::machine).transpose()?.or_else(Machine::paired);
        let orca = machine.unwrap_or_else(Machine::here).reach(local);
        if !orca.status().await?.reachable {
            bail!("Orca is not running; start it with `orca open`");
        }
        Ok(orca)
    }

    async fn site(&self, orca: Client) -> Result<Site> {
        Ok(Site::find(orca, past::here()?, self.remote.as_deref(), self.repo_id.as_deref()).await?)
    }
}
