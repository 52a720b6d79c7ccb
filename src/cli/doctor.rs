//! `orca-flow doctor`: checks all that a run needs, and shows the fix for each failure. It changes
//! nothing.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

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

#[derive(Default)]
struct Findings {
    failures: u32,
}

impl Findings {
    fn line(mark: &str, topic: &str, text: &str) {
        outln!("{mark:<5} {topic:<14} {}", term::plain(text.trim_end()).replace('\n', "\n      "));
    }

    fn ok(&self, topic: &str, text: &str) {
        Self::line("ok", topic, text);
    }

    fn warn(&self, topic: &str, text: &str) {
        Self::line("warn", topic, text.trim_start_matches("warning: "));
    }

    fn fail(&mut self, topic: &str, text: &str) {
        self.failures += 1;
        Self::line("FAIL", topic, text);
    }

    fn add(&mut self, topic: &str, found: Result<String>) {
        match found {
            Ok(text) => self.ok(topic, &text),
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
        Ok(Loaded { plan, warnings, .. }) => {
            findings.ok("config", &dry_run::config_location(plan));
            warnings.iter().for_each(|warning| findings.warn("config", warning));
            let root = here.as_ref().map_or(&*cwd, Workspace::root);
            agents(&mut findings, plan, root, kind);
        }
        Err(error) => findings.fail("config", &error.to_string()),
    }
    let loaded = loaded.ok();
    match here {
        Ok(here) => {
            findings.add(
                "worktree",
                worktree(&here, loaded.as_ref().and_then(|loaded| loaded.plan.worktree.as_deref())),
            );
            let (config, problems) =
                notify::load(config::orca_dir(&cwd).as_deref(), here.main_checkout());
            problems.iter().for_each(|problem| findings.fail("notifications", problem));
            if problems.is_empty() {
                findings
                    .ok("notifications", &config.map_or("off".into(), |config| config.to_string()));
            }
        }
        Err(error) => findings.fail("worktree", &error.to_string()),
    }
    Ok(if findings.failures == 0 { Exit::Done } else { Exit::Failed })
}

fn git(cwd: &Path) -> Result<String> {
    let version = Git::new(cwd).version()?;
    let numbers = version.split([' ', '.']).filter_map(|number| number.parse::<u32>().ok());
    anyhow::ensure!(
        numbers.ge(GIT_VERSION),
        "{version} cannot merge trees; install git 2.38 or later"
    );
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
            Some(path) => findings.ok(agent.name(), &path.display().to_string()),
            None => Findings::line(
                "-",
                agent.name(),
                &format!("not installed; {}", agent.install_hint()),
            ),
        }
    }
    let report = preflight::check_agents(plan, preflight::is_selected, root, runtime);
    report.errors.iter().for_each(|error| findings.fail("agents", error));
    report.warnings.iter().for_each(|warning| findings.warn("agents", warning));
}

fn worktree(here: &Workspace, pin: Option<&str>) -> Result<String> {
    let root = here.root().display();
    if let Some(pin) =
        std::env::var("ORCA_FLOW_WORKTREE").ok().as_deref().or(pin).filter(|pin| !pin.is_empty())
    {
        return Ok(format!("{}, by the pin {pin}", here.find_worktree(pin)?.display()));
    }
    if !here.is_git() {
        return Ok(format!(
            "{root} is not in git, so there are no checkpoints; `git init` gives them"
        ));
    }
    let has_commit = here.git().head().is_ok();
    anyhow::ensure!(has_commit, "{root} has no commit to make a worktree from; commit first");
    if let Some(run) =
        here.current_run().filter(|run| here.coordinator_alive(run) || here.workers_alive(run))
    {
        anyhow::bail!(
            "run {} is at work in {root}; wait for it, or end it with `orca-flow stop`",
            run.id
        );
    }
    if here.is_linked() {
        return Ok(format!("{root}, a linked worktree"));
    }
    Ok(format!("{root}, the main checkout: a run offers a new worktree"))
}
