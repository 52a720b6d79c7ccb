//! The flags of a run.

use std::path::PathBuf;

use crate::cli::host::RuntimeChoice;
use crate::model::plan::Overrides;

#[derive(Clone, Default, clap::Args)]
pub struct Args {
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
    /// The caller has made `worktree` for this run.
    #[arg(skip)]
    pub made_worktree: bool,

    #[command(flatten)]
    pub watching: Watching,
    /// Write a sample status page, and run nothing
    #[arg(long, conflicts_with_all = ["objective", "objective_file", "only", "from", "agent"], help_heading = "Output")]
    pub status_preview: bool,
}

/// How a run is shown.
#[derive(Clone, Copy, Default, clap::Args)]
pub struct Watching {
    /// Print events as JSON lines on stdout, and all else on stderr
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Do not open the status page in the browser
    #[arg(long, help_heading = "Output")]
    pub no_open_status: bool,
}

impl Args {
    /// The flags that come to these overrides.
    pub fn overriding(overrides: Overrides) -> Self {
        let Overrides { only, from, agents: agent, grill, enable, manual } = overrides;
        let (grill_me, no_grill_me) = (grill == Some(true), grill == Some(false));
        Self { only, from, agent, grill_me, no_grill_me, enable, manual, ..Self::default() }
    }

    pub fn overrides(&self) -> Overrides {
        let ids = |list: &[String]| list.iter().map(|id| id.trim().to_owned()).collect();
        Overrides {
            only: ids(&self.only),
            from: self.from.clone(),
            agents: self.agent.clone(),
            grill: (self.grill_me || self.no_grill_me).then_some(self.grill_me),
            enable: ids(&self.enable),
            manual: self.manual,
        }
    }

    /// Whether the run goes on from the last one's artifacts.
    pub fn inherits(&self) -> bool {
        self.from.is_some() || !self.only.is_empty()
    }
}
