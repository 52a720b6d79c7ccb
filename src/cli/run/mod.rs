//! `orca-flow [run]`: starts a run, here or on a remote machine, or shows its plan.

pub(crate) mod dry_run;
pub(crate) mod objective;
mod remote;

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Exit;
use super::questions::Person;
use crate::journal::RuntimeKind;
use crate::model::plan::Overrides;
use crate::platform::input;
use crate::runs::worktree::WorktreeRequest;
use crate::runs::{self, Output, StartRequest};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to do, in your own words
    pub objective: Vec<String>,
    /// Read the objective from a file, or from stdin with `-`
    #[arg(long, value_name = "FILE", conflicts_with = "objective")]
    pub objective_file: Option<PathBuf>,
    /// Take the objective from a GitHub issue; `next` picks the best open one
    #[arg(long, value_name = "NUMBER|next", conflicts_with_all = ["objective", "objective_file"])]
    pub issue: Option<String>,
    /// A config file, or a built-in pipeline such as sdlc, sdlc-fast, fixbug, cr or contract
    #[arg(long, value_name = "NAME")]
    pub config: Option<String>,
    /// Show the plan, and change nothing
    #[arg(long)]
    pub dry_run: bool,

    /// Run only these steps
    #[arg(long, value_name = "STEPS", value_delimiter = ',', help_heading = "Steps")]
    pub only: Vec<String>,
    /// Start at this step, with the artifacts of the last run
    #[arg(long, value_name = "STEP", help_heading = "Steps")]
    pub from: Option<String>,
    /// Turn on a disabled step, such as deliver
    #[arg(long, value_name = "STEPS", value_delimiter = ',', help_heading = "Steps")]
    pub enable: Vec<String>,
    /// Give a step another agent; `*` stands for every step
    #[arg(long, value_name = "STEP=AGENT", help_heading = "Steps")]
    pub agent: Vec<String>,
    /// Begin with an interview about the objective
    #[arg(long, conflicts_with = "no_grill_me", help_heading = "Steps")]
    pub grill_me: bool,
    /// Leave the interview out
    #[arg(long, help_heading = "Steps")]
    pub no_grill_me: bool,
    /// Stop at gates, hold interviews, and pass workers' questions on
    #[arg(long, help_heading = "Steps")]
    pub manual: bool,

    /// Where agents run
    #[arg(long, value_enum, default_value_t, help_heading = "Where")]
    pub runtime: RuntimeChoice,
    /// Work in this worktree: `.`, a path, name:X or branch:X
    #[arg(long, value_name = "WHICH", env = "ORCA_FLOW_WORKTREE", help_heading = "Where")]
    pub worktree: Option<String>,
    /// In a main checkout, work in a new worktree without asking
    #[arg(long, help_heading = "Where")]
    pub create_worktree: bool,
    /// Start a new run without offering to resume an earlier one
    #[arg(long, help_heading = "Where")]
    pub new: bool,
    /// Run in a new worktree on this paired Orca, and follow it from here
    #[arg(long, value_name = "NAME", help_heading = "Where")]
    pub environment: Option<String>,

    #[command(flatten)]
    pub output: OutputArgs,
    /// Write a sample status page, and run nothing
    #[arg(long, conflicts_with_all = ["objective", "objective_file", "only", "from", "agent"], help_heading = "Output")]
    pub status_preview: bool,
}

/// How a run is shown.
#[derive(Clone, Copy, clap::Args)]
pub(crate) struct OutputArgs {
    /// Print events as JSON lines on stdout, and all else on stderr
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Do not open the status page in the browser
    #[arg(long, help_heading = "Output")]
    pub no_open_status: bool,
}

impl From<OutputArgs> for Output {
    fn from(args: OutputArgs) -> Self {
        let may_open_page = !args.no_open_status && input::is_terminal();
        Self { json: args.json, keeps_stdout_free: false, may_open_page }
    }
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(crate) enum RuntimeChoice {
    /// Orca if its CLI is found, otherwise local
    #[default]
    Auto,
    /// In Orca's tabs
    Orca,
    /// Through the agents' own CLIs
    Local,
}

impl RuntimeChoice {
    pub(crate) fn kind(self) -> Option<RuntimeKind> {
        match self {
            Self::Auto => None,
            Self::Orca => Some(RuntimeKind::Orca),
            Self::Local => Some(RuntimeKind::Local),
        }
    }
}

impl Args {
    fn overrides(&self) -> Overrides {
        let ids = |list: &[String]| list.iter().map(|id| id.trim().to_owned()).collect();
        Overrides {
            only: ids(&self.only),
            from: self.from.clone(),
            agents: self.agent.clone(),
            grill: if self.grill_me || self.no_grill_me { Some(self.grill_me) } else { None },
            enable: ids(&self.enable),
            manual: self.manual,
        }
    }
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let folder = std::env::current_dir().context("cannot tell the current folder")?;
    if args.status_preview {
        return super::status::preview(&folder, args.output.into());
    }
    if let Some(name) = &args.environment {
        let machine = super::batch::machine(name)?;
        if !machine.is_here() && !args.dry_run {
            return remote::run(args, machine);
        }
    }
    let (selector, create) = (args.worktree.clone(), args.create_worktree);
    let mut request = StartRequest {
        folder,
        objective: None,
        config: args.config.clone(),
        overrides: args.overrides(),
        runtime: args.runtime.kind(),
        worktree: WorktreeRequest { selector, create, is_made_for_run: false },
        offers_earlier_runs: !args.new,
        output: args.output.into(),
    };
    // The config is checked first, because getting the objective may start an agent.
    let plan = request.load_config()?;
    request.objective = objective::given(&args)?;
    if args.dry_run {
        return dry_run::show(&request, &plan, args.environment.as_deref());
    }
    if request.objective.is_none() && !input::is_terminal() {
        request.objective = Some(runs::objective::ask(&Person)?);
    }
    Ok(runs::start(request, plan, &Person)?.into())
}
