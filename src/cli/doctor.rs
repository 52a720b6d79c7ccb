//! `orca-flow doctor`: checks all that a run needs, and shows the fix for each failure. It changes
//! nothing.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};

use super::Exit;
use super::run::{RuntimeChoice, dry_run};
use crate::agents::Agent;
use crate::config::{self, Loaded};
use crate::git::Git;
use crate::journal::RuntimeKind;
use crate::model::plan::{Overrides, Plan};
use crate::report::notify;
use crate::runs::{RuntimeBackend, preflight};
use crate::util::blocking::block_on;
use crate::util::term;
use crate::workspace::Workspace;

/// `git merge-tree --write-tree`, which `apply` and fan-out need, came with this version.
const GIT_VERSION: [u32; 2] = [2, 38];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The config, or built-in pipeline, to check for
    #[arg(long, value_name = "NAME")]
    config: Option<String>,
    /// The runtime to check for
    #[arg(long, value_enum, default_value_t)]
    runtime: RuntimeChoice,
}

fn line(mark: &str, topic: &str, text: &str) {
    outln!("{mark:<5} {topic:<14} {}", term::plain(text.trim_end()).replace('\n', "\n      "));
}

fn warn(topic: &str, warnings: &[String]) {
    for warning in warnings {
        line("warn", topic, warning.trim_start_matches("warning: "));
    }
}

#[derive(Default)]
struct Findings {
    has_failed: bool,
}

impl Findings {
    fn fail(&mut self, topic: &str, text: &str) {
        self.has_failed = true;
        line("FAIL", topic, text);
    }

    fn add(&mut self, topic: &str, found: Result<String>) {
        match found {
            Ok(text) => line("ok", topic, &text),
            Err(error) => self.fail(topic, &format!("{error:#}")),
        }
    }
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let (cwd, mut findings) = (std::env::current_dir()?, Findings::default());
    findings.add("git", git(&cwd));
    let backend = RuntimeBackend::find(args.runtime.kind());
    let kind = backend.as_ref().map(RuntimeBackend::kind).unwrap_or_default();
    findings.add("Orca", backend.map_err(Into::into).and_then(|backend| block_on(orca(backend))));

    let loaded = config::load(args.config.as_deref(), &cwd, &Overrides::default());
    let artifacts_dir =
        loaded.as_ref().map_or(".orca/artifacts", |loaded| &loaded.plan.artifacts_dir);
    let here = Workspace::discover(&cwd, artifacts_dir);
    match &loaded {
        Ok(Loaded { plan, warnings }) => {
            line("ok", "config", &dry_run::config_location(plan));
            warn("config", warnings);
            let root = here.as_ref().map_or(&*cwd, Workspace::root);
            agents(&mut findings, plan, root, kind);
        }
        Err(error) => findings.fail("config", &error.to_string()),
    }
    match here {
        Ok(here) => {
            let selector = loaded.ok().and_then(|loaded| loaded.plan.worktree);
            findings.add("worktree", worktree(&here, selector));
            let orca_dir = config::orca_dir(&cwd);
            let (config, problems) = notify::load(orca_dir.as_deref(), here.main_checkout());
            problems.iter().for_each(|problem| findings.fail("notifications", problem));
            if problems.is_empty() {
                line("ok", "notifications", &config.map_or("off".into(), |on| on.to_string()));
            }
        }
        Err(error) => findings.fail("worktree", &error.to_string()),
    }
    Ok(if findings.has_failed { Exit::Failed } else { Exit::Done })
}

fn git(cwd: &Path) -> Result<String> {
    let version = Git::new(cwd).version()?;
    let numbers = version.split([' ', '.']).filter_map(|number| number.parse::<u32>().ok());
    ensure!(numbers.ge(GIT_VERSION), "{version} cannot merge trees; install git 2.38 or later");
    Ok(version)
}

async fn orca(backend: RuntimeBackend) -> Result<String> {
    let Some(orca) = backend.orca() else {
        return Ok("not used: agents run through their own CLIs".into());
    };
    backend.check().await?;
    let version = orca.status().await?.version.unwrap_or("of unknown version".into());
    let output = if orca.is_concise().await? { "concise" } else { "full" };
    Ok(format!("{version} is running, with {output} output ({})", orca.program().display()))
}

fn agents(findings: &mut Findings, plan: &Plan, root: &Path, runtime: RuntimeKind) {
    let mut seen = BTreeSet::new();
    let choices = plan.steps.iter().flat_map(|step| step.work.agents());
    for choice in choices.filter(|choice| seen.insert(choice.program())) {
        let agent = Agent::of(choice);
        match agent.locate(root) {
            Some(path) => line("ok", agent.name(), &path.display().to_string()),
            None => line("-", agent.name(), &format!("not installed; {}", agent.install_hint())),
        }
    }
    let report = preflight::check_agents(plan, preflight::is_selected, root, runtime);
    report.errors.iter().for_each(|error| findings.fail("agents", error));
    warn("agents", &report.warnings);
}

fn worktree(here: &Workspace, configured: Option<String>) -> Result<String> {
    let root = here.root().display();
    let selector = std::env::var("ORCA_FLOW_WORKTREE").ok().or(configured).unwrap_or_default();
    if !selector.is_empty() {
        return Ok(format!("{}, by the pin {selector}", here.find_worktree(&selector)?.display()));
    }
    if !here.is_git() {
        let fix = "`git init` gives them";
        return Ok(format!("{root} is not in git, so there are no checkpoints; {fix}"));
    }
    let has_commit = here.git().head().is_ok();
    ensure!(has_commit, "{root} has no commit to make a worktree from; commit first");
    if let Some(run) = here.current_run() {
        let (id, is_active) = (&run.id, here.is_active(&run));
        let fix = "wait for it, or end it with `orca-flow stop`";
        ensure!(!is_active, "run {id} is at work in {root}; {fix}");
    }
    if here.is_linked() {
        return Ok(format!("{root}, a linked worktree"));
    }
    Ok(format!("{root}, the main checkout: a run offers a new worktree"))
}
