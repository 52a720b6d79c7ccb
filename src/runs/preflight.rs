//! The checks before a run starts or resumes, and the warnings that the user should see then.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Result;
use crate::agents::{self, Agent, Mode};
use crate::git::Git;
use crate::journal::{MachineInfo, RuntimeKind};
use crate::model::plan::{AgentChoice, FanKind, Plan, Selection, Step, Work};
use crate::runner::runs_interactively;
use crate::util::error::UserError;
use crate::util::{term, words};
use crate::workspace::Workspace;

/// What the check of a plan's agents found. Each text is a sentence that includes its fix.
#[derive(Default)]
pub(crate) struct AgentReport {
    pub machine: MachineInfo,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

impl AgentReport {
    /// Returns the warnings and notes as lines to print.
    pub(crate) fn advice(&self) -> impl Iterator<Item = String> {
        let warnings = self.warnings.iter().map(|warning| format!("warning: {warning}"));
        warnings.chain(self.notes.iter().map(|note| format!("[orca-flow] {note}")))
    }
}

pub(crate) fn is_selected(step: &Step) -> bool {
    step.selection == Selection::Selected
}

/// Fails with one error that lists all `problems`, if there are any.
pub(crate) fn refuse_if_any(problems: &[String]) -> Result<()> {
    if problems.is_empty() {
        return Ok(());
    }
    Err(UserError::new(term::plain(&problems.join("\nerror: "))))
}

/// Refuses a run whose agents cannot finish it. Otherwise prints the advice about them.
pub(super) fn check(
    plan: &Plan,
    is_due: impl Fn(&Step) -> bool,
    root: &Path,
    runtime: RuntimeKind,
) -> Result<MachineInfo> {
    let report = check_agents(plan, is_due, root, runtime);
    refuse_if_any(&report.errors)?;
    for line in report.advice() {
        errln!("{line}");
    }
    Ok(report.machine)
}

/// Refuses a run outside git that has a step whose workers need their own worktrees.
pub(super) fn check_git(plan: &Plan, workspace: &Workspace) -> Result<()> {
    let needs_worktree = |step: &Step| step.fan.is_some() || step.read_only && step.snapshot;
    if !workspace.is_git()
        && let Some(step) = plan.steps.iter().find(|step| is_selected(step) && needs_worktree(step))
    {
        let (id, root) = (&step.id, workspace.root().display());
        let problem =
            format!("{id} works in a git worktree of its own, and {root} is not in a repository");
        return Err(UserError::new(problem).hint("run `git init` there"));
    }
    Ok(())
}

/// Refuses an artifacts folder that holds files of the project. Git is told to ignore that folder,
/// so no checkpoint would see those files change.
pub(super) fn check_artifacts_dir(plan: &Plan, workspace: &Workspace) -> Result<()> {
    let folder = workspace.artifacts_path();
    // Beside a status page, tracked files are reports that a person has committed.
    if !workspace.is_git() || !folder.is_dir() || folder.join("status.html").exists() {
        return Ok(());
    }
    let is_project_file = |file: &String| {
        !file.starts_with('.') && plan.steps.iter().all(|step| step.writes != *file)
    };
    if let Some(file) = Git::new(&folder).tracked_files()?.into_iter().find(is_project_file) {
        let name = &plan.artifacts_dir;
        let found = format!("{name} holds files of the project, such as {file:?}");
        let error = UserError::new(format!("artifactsDir needs a folder of its own, and {found}"));
        return Err(error.hint(format!("name a new one, such as {name}/flow")));
    }
    Ok(())
}

/// Returns the work of a step that agents do: its own, and the judging of its candidates.
fn agent_work(step: &Step) -> impl Iterator<Item = &Work> {
    let judge = match step.fan_kind() {
        Some(FanKind::Candidates { judge, .. }) => judge.as_ref(),
        _ => None,
    };
    std::iter::once(&step.work).chain(judge).filter(|work| !work.is_command())
}

/// Checks the agents of the due steps, and of the steps that a fix round may run again.
pub(crate) fn check_agents(
    plan: &Plan,
    is_due: impl Fn(&Step) -> bool,
    root: &Path,
    runtime: RuntimeKind,
) -> AgentReport {
    let mut is_installed = BTreeMap::new();
    for choice in plan.steps.iter().flat_map(agent_work).flat_map(Work::agents) {
        let locate = || Agent::of(choice).locate(root).is_some();
        is_installed.entry(choice.program()).or_insert_with(locate);
    }
    let fix_targets: BTreeSet<_> =
        plan.steps.iter().filter(|step| is_due(step)).flat_map(|step| &step.on_fail_goto).collect();
    let may_run = |step: &&Step| {
        let is_enabled = matches!(step.selection, Selection::Selected | Selection::Earlier);
        is_due(step) || is_enabled && fix_targets.contains(&step.id)
    };
    let steps: Vec<&Step> = plan.steps.iter().filter(may_run).collect();
    let agents::Findings { errors, warnings } = agents::preflight(plan, &steps);
    let mut report = AgentReport { errors, warnings, ..AgentReport::default() };

    let mut first_agents = Vec::new();
    let mut steps_without_agent: BTreeMap<InstallHints, Vec<&str>> = BTreeMap::new();
    for &step in &steps {
        for choices in agent_work(step).map(Work::agents) {
            if let Some(choice) = choices.iter().find(|choice| is_installed[choice.program()]) {
                first_agents.push((step, choice));
            } else {
                let hints = choices.iter().map(|c| (c.program(), Agent::of(c).install_hint()));
                steps_without_agent.entry(hints.collect()).or_default().push(step.id.as_str());
            }
        }
    }
    report.errors.extend(steps_without_agent.iter().map(|(hints, steps)| no_agent(hints, steps)));
    is_installed.retain(|_, installed| !*installed);
    report.machine.missing = is_installed.into_keys().map(str::to_owned).collect();
    add_advice(plan, &first_agents, runtime, &mut report);
    report
}

/// How to install each program. Steps that list the same programs in any order share one error.
type InstallHints<'a> = BTreeMap<&'a str, &'static str>;

fn no_agent(hints: &InstallHints, steps: &[&str]) -> String {
    let separator = if hints.len() > 1 { "\n  " } else { " " };
    let mut text = format!("no agent for {}:", term::one_line(&steps.join(", "), 200));
    for (program, hint) in hints {
        text += &format!("{separator}{program} is not installed; {hint}.");
    }
    text + separator + "Or name one that you have: --agent '*=NAME'"
}

/// `first_agents` holds each step with the agent that it will start with.
fn add_advice(
    plan: &Plan,
    first_agents: &[(&Step, &AgentChoice)],
    runtime: RuntimeKind,
    report: &mut AgentReport,
) {
    let AgentReport { errors, warnings, notes, .. } = report;
    let [mut unsandboxed, mut without_tokens, mut without_cost] = [const { BTreeSet::new() }; 3];
    for &(step, choice) in first_agents {
        let agent = Agent::of(choice);
        let is_interactive = runs_interactively(step, choice, runtime);
        let mode = if is_interactive { Mode::Interactive } else { Mode::Headless };
        if step.interview && !is_interactive && !agent.is_custom() && runtime == RuntimeKind::Local
        {
            let fix = "run in one, or leave the step out";
            errors.push(format!("{} is an interview, which needs a terminal; {fix}", step.id));
        }
        if !agent.is_custom() && !agent.sandboxed(mode, step.permissions) {
            unsandboxed.insert(agent.name().to_owned());
        }
        if !agent.reports_tokens() {
            without_tokens.insert(agent.name().to_owned());
        }
        let has_priced_tokens = agent.reports_tokens() && plan.price(choice).is_some();
        if !agent.reports_usd() && !has_priced_tokens {
            without_cost.insert(agent.name().to_owned());
        }
    }
    if !unsandboxed.is_empty() {
        let names = words::list(unsandboxed);
        notes.push(format!("The shell of {names} is not sandboxed: its commands run as you."));
    }
    if plan.budget.tokens.is_some() && !without_tokens.is_empty() {
        let (names, fix) = (words::list(without_tokens), "budget.minutes can limit it");
        warnings.push(format!("budget.tokens cannot see what {names} spends; {fix}"));
    }
    if plan.budget.usd.is_some() && !without_cost.is_empty() {
        let (names, fix) = (words::list(without_cost), "add `prices`, or use budget.minutes");
        warnings.push(format!("budget.usd cannot see what {names} spends; {fix}"));
    }
}
