//! What must hold of a run's agents before anything starts, and what the user should know.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, bail};

use crate::agents::{self, Agent, Mode};
use crate::git::Git;
use crate::journal::{RuntimeKind, Setting};
use crate::model::plan::{AgentChoice, FanKind, Plan, Selection, Step, Work};
use crate::runner::runs_interactively;
use crate::workspace::Workspace;

/// What a look at the agents found. Each entry is a sentence with its fix.
#[derive(Default)]
pub struct Survey {
    pub setting: Setting,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

/// Refuses a run that cannot finish, and prints the warnings of one that can.
pub fn check(
    plan: &Plan,
    is_due: impl Fn(&Step) -> bool,
    root: &Path,
    runtime: RuntimeKind,
) -> Result<Setting> {
    let survey = survey(plan, is_due, root, runtime);
    if !survey.errors.is_empty() {
        bail!("{}", survey.errors.join("\nerror: "));
    }
    survey.warnings.iter().for_each(|warning| errln!("warning: {warning}"));
    survey.notes.iter().for_each(|note| errln!("[orca-flow] {note}"));
    Ok(survey.setting)
}

/// Refuses a run outside git that would come to a step whose workers need worktrees.
pub fn check_git(plan: &Plan, workspace: &Workspace) -> Result<()> {
    let mut steps = plan.steps.iter().filter(|step| step.selection == Selection::Selected);
    match steps.find(|step| step.fan.is_some() || step.read_only && step.snapshot) {
        Some(step) if !workspace.is_git() => bail!(
            "{} works in a git worktree of its own, and {} is not in a repository; run `git init` there",
            step.id,
            workspace.root().display()
        ),
        _ => Ok(()),
    }
}

/// Refuses an artifacts folder that holds part of the project: git would be told to ignore it, and
/// no checkpoint would see it change.
pub fn check_artifacts_dir(plan: &Plan, workspace: &Workspace) -> Result<()> {
    let folder = workspace.artifacts_path();
    // Reports that a person commits lie beside the status page.
    if !workspace.is_git() || !folder.is_dir() || folder.join("status.html").exists() {
        return Ok(());
    }
    let tracked = Git::new(&folder).run(&["ls-files", "-z"])?;
    let is_foreign =
        |file: &&str| !file.starts_with('.') && plan.steps.iter().all(|step| step.writes != **file);
    match tracked.split_terminator('\0').find(is_foreign) {
        Some(file) => bail!(
            "artifactsDir needs a folder of its own, and {0} holds files of the project, such as {file:?}; \
             name a new one, such as {0}/flow",
            plan.artifacts_dir
        ),
        None => Ok(()),
    }
}

fn works(step: &Step) -> impl Iterator<Item = &Work> {
    let judge = match step.fan_kind() {
        Some(FanKind::Candidates { judge, .. }) => judge.as_ref(),
        _ => None,
    };
    std::iter::once(&step.work).chain(judge).filter(|work| !work.is_command())
}

pub fn survey(
    plan: &Plan,
    is_due: impl Fn(&Step) -> bool,
    root: &Path,
    runtime: RuntimeKind,
) -> Survey {
    let mut installed = BTreeMap::new();
    for choice in plan.steps.iter().flat_map(works).flat_map(Work::agents) {
        installed
            .entry(choice.program())
            .or_insert_with(|| Agent::of(choice).locate(root).is_some());
    }
    let targets: BTreeSet<_> =
        plan.steps.iter().filter(|step| is_due(step)).flat_map(|step| &step.on_fail_goto).collect();
    let may_run = |step: &&Step| {
        is_due(step)
            || matches!(step.selection, Selection::Selected | Selection::Earlier)
                && targets.contains(&step.id)
    };
    let steps: Vec<&Step> = plan.steps.iter().filter(may_run).collect();
    let agents::Findings { errors, warnings } = agents::preflight(plan, &steps);
    let mut survey = Survey { errors, warnings, ..Survey::default() };

    let mut unstaffed: BTreeMap<Absent, Vec<&str>> = BTreeMap::new();
    let mut staff = Vec::new();
    for (step, work) in steps.iter().flat_map(|&step| works(step).map(move |work| (step, work))) {
        match work.agents().iter().find(|choice| installed[choice.program()]) {
            Some(choice) => staff.push((step, choice)),
            None => unstaffed.entry(absent(work.agents())).or_default().push(step.id.as_str()),
        }
    }
    survey.errors.extend(unstaffed.iter().map(|(absent, steps)| no_agent(absent, steps)));
    survey.setting.missing = installed
        .iter()
        .filter(|(_, is)| !**is)
        .map(|(program, _)| (*program).to_owned())
        .collect();
    advise(plan, &staff, runtime, &mut survey);
    survey
}

/// Programs, each with how to install it. Steps that list the same ones in any order share an error.
type Absent<'a> = BTreeMap<&'a str, &'static str>;

fn absent(choices: &[AgentChoice]) -> Absent<'_> {
    choices.iter().map(|choice| (choice.program(), Agent::of(choice).install_hint())).collect()
}

fn no_agent(absent: &Absent, steps: &[&str]) -> String {
    let steps = crate::util::term::one_line(&steps.join(", "), 200);
    let gap = if absent.len() > 1 { "\n  " } else { " " };
    let hints =
        absent.iter().map(|(program, hint)| format!("{gap}{program} is not installed; {hint}."));
    let hints: String = hints.collect();
    format!("no agent for {steps}:{hints}{gap}Or name one that you have: --agent '*=NAME'")
}

/// `staff` holds each step with the agent that it will start with.
fn advise(plan: &Plan, staff: &[(&Step, &AgentChoice)], runtime: RuntimeKind, survey: &mut Survey) {
    let (mut unfenced, mut no_tokens, mut no_dollars) =
        (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for &(step, choice) in staff {
        let agent = Agent::of(choice);
        let mode = if runs_interactively(step, choice, runtime) {
            Mode::Interactive
        } else {
            Mode::Headless
        };
        if step.interview
            && mode == Mode::Headless
            && !agent.is_custom()
            && runtime == RuntimeKind::Local
        {
            survey.errors.push(format!(
                "{} is an interview, which needs a terminal; run in one, or leave the step out",
                step.id
            ));
        }
        let is_priced = plan.price(choice).is_some();
        let marks = [
            (&mut unfenced, !agent.is_custom() && !agent.sandboxed(mode, step.permissions)),
            (&mut no_tokens, !agent.reports_tokens()),
            (&mut no_dollars, !(agent.reports_usd() || agent.reports_tokens() && is_priced)),
        ];
        for (names, _) in marks.into_iter().filter(|(_, applies)| *applies) {
            names.insert(agent.name().to_owned());
        }
    }
    let list = |names: BTreeSet<String>| {
        Some(Vec::from_iter(names).join(", ")).filter(|list| !list.is_empty())
    };
    survey.notes.extend(
        list(unfenced).map(|names| {
            format!("The shell of {names} is not sandboxed: its commands run as you.")
        }),
    );
    let tokens = plan.budget.tokens.and(list(no_tokens));
    survey.warnings.extend(tokens.map(|names| {
        format!("budget.tokens cannot see what {names} spends; budget.minutes can limit it")
    }));
    let dollars = plan.budget.usd.and(list(no_dollars));
    survey.warnings.extend(dollars.map(|names| {
        format!("budget.usd cannot see what {names} spends; add `prices`, or use budget.minutes")
    }));
}
