//! Resolves lists of agents: their command lines, their models, and `--agent`.

use super::step::Context;
use super::step_list::StepList;
use crate::config::diagnostic::{JsonPath, Problems, Severity, quoted};
use crate::config::format::{AgentEntry, Agents, Tuning};
use crate::model::plan::{AgentChoice, Fan, FanKind, Step, Work};
use crate::platform;

/// Each step holds a copy of the default list, so the size of a list must be limited.
const MAX_AGENTS: usize = 64;
const MAX_LINE_BYTES: usize = 16 * 1024;

/// The JSON path of the object that holds a list, and the severity of a fault in the list.
pub(crate) struct Location<'a> {
    pub parent: &'a JsonPath,
    pub severity: Severity,
}

/// Returns the list in `defaults`, with the default model on its first entry.
pub(crate) fn defaults(tuning: &Tuning, problems: &mut Problems) -> Option<Vec<AgentChoice>> {
    let location = Location { parent: &JsonPath::of("defaults"), severity: Severity::Error };
    check_settings(tuning, &location, problems);
    let mut agents = parse_list(tuning.agent.as_ref()?, &location, problems);
    fill(&mut agents, tuning);
    Some(agents)
}

/// Returns the agents of a step, if the step or `defaults` names any.
pub(crate) fn of_step(
    own: &Tuning,
    context: &Context,
    location: &Location,
    problems: &mut Problems,
) -> Option<Vec<AgentChoice>> {
    let default_agents = context.default_agents.as_deref();
    check_settings(own, location, problems);
    let mut agents = match &own.agent {
        Some(written) => parse_list(written, location, problems),
        None => {
            let mut agents = default_agents?.to_vec();
            agents[0].model.take_if(|_| own.model.is_some());
            agents[0].effort.take_if(|_| own.effort.is_some());
            agents
        }
    };
    fill(&mut agents, own);
    // A default model that was written for one agent would be unknown to another.
    if default_agents.is_none_or(|usual| usual[0].program() == agents[0].program()) {
        fill(&mut agents, &context.file.defaults.tuning);
    }
    Some(without_unset_values(agents))
}

/// Returns a list as written. The result is never empty: a faulty entry is reported and becomes
/// `?`.
pub(crate) fn parse_list(
    written: &Agents,
    location: &Location,
    problems: &mut Problems,
) -> Vec<AgentChoice> {
    let path = location.parent.join("agent");
    let entries: Vec<(JsonPath, &AgentEntry)> = match written {
        Agents::One(entry) => vec![(path, entry)],
        Agents::List(all) if all.is_empty() || all.len() > MAX_AGENTS => {
            let message = format!("`agent` must list from 1 to {MAX_AGENTS} agents");
            problems.report(
                location.severity,
                path,
                message,
                r#"write it like ["claude", "codex"]"#,
            );
            return vec![unknown()];
        }
        Agents::List(all) => {
            all.iter().enumerate().map(|(i, entry)| (path.join(i), entry)).collect()
        }
    };
    let choices = entries.into_iter().map(|(path, entry)| {
        let (line, model, effort) = match entry {
            AgentEntry::Line(line) => (line.as_str(), None, None),
            AgentEntry::Detailed { agent, model, effort } => {
                (agent.as_deref().unwrap_or_default(), model.clone(), effort.clone())
            }
        };
        let location = Location { parent: &path, severity: location.severity };
        check_setting("model", &model, &location, problems);
        check_setting("effort", &effort, &location, problems);
        let command = words(line).unwrap_or_else(|(why, fix)| {
            problems.report(location.severity, path.clone(), format!("`agent` {why}"), fix);
            unknown().command
        });
        AgentChoice { command, model, effort }
    });
    choices.collect()
}

pub(crate) fn unknown() -> AgentChoice {
    AgentChoice { command: vec!["?".into()], ..AgentChoice::default() }
}

/// Removes the values "" and "default", which mean that no model or effort is set.
pub(crate) fn without_unset_values(mut agents: Vec<AgentChoice>) -> Vec<AgentChoice> {
    for setting in agents.iter_mut().flat_map(|agent| [&mut agent.model, &mut agent.effort]) {
        setting.take_if(|text| matches!(text.trim(), "" | "default"));
    }
    agents
}

fn fill(agents: &mut [AgentChoice], tuning: &Tuning) {
    let first = &mut agents[0];
    first.model = first.model.take().or_else(|| tuning.model.clone());
    first.effort = first.effort.take().or_else(|| tuning.effort.clone());
}

fn words(line: &str) -> Result<Vec<String>, (&'static str, &'static str)> {
    if line.len() > MAX_LINE_BYTES {
        return Err(("is too long for a command line", "put the command into a script"));
    }
    match platform::split_command(line) {
        None => Err(("has a quote that is never closed", "close the quote")),
        Some(words) if words.first().is_none_or(String::is_empty) => {
            Err(("names no program", "name one, such as claude, codex, gemini or opencode"))
        }
        Some(words) => Ok(words),
    }
}

fn check_settings(tuning: &Tuning, location: &Location, problems: &mut Problems) {
    check_setting("model", &tuning.model, location, problems);
    check_setting("effort", &tuning.effort, location, problems);
}

/// A model or an effort becomes one argument of the agent, so it must not look like a flag.
fn check_setting(field: &str, text: &Option<String>, location: &Location, problems: &mut Problems) {
    let is_odd =
        |text: &&str| text.starts_with('-') || text.contains(char::is_control) || text.len() > 500;
    if let Some(text) = text.as_deref().filter(is_odd) {
        let message = format!("`{field}` cannot be {}", quoted(text));
        let fix = "write only the name; flags go into `agent`";
        problems.report(location.severity, location.parent.join(field), message, fix);
    }
}

/// Applies each `--agent ID=AGENT`. A flag that names a step takes priority over `*`.
pub(crate) fn swap(steps: &mut [Step], list: &StepList, typed: &[String], problems: &mut Problems) {
    let mut every = None;
    let mut own = vec![None; steps.len()];
    for flag in typed {
        let mut refuse = |why: &str, fix: &str| {
            problems.flag(Severity::Error, format!("--agent {} {why}", quoted(flag)), fix);
        };
        let Some((id, line)) = flag.split_once('=') else {
            refuse("names no step", "write STEP=AGENT, or '*=AGENT' for every step");
            continue;
        };
        match words(line) {
            Err((why, fix)) => refuse(why, fix),
            Ok(command) if id.trim() == "*" => every = Some(command),
            Ok(_) if list.position(id.trim()).is_some_and(|at| steps[at].work.is_command()) => {
                refuse("names a step that runs a command", "name a step that has an agent");
            }
            Ok(command) => {
                if let Some(index) = list.for_flag("--agent", id, problems) {
                    own[index] = Some(command);
                }
            }
        }
    }
    for (step, own) in steps.iter_mut().zip(&own) {
        replace(&mut step.work, own.as_ref().or(every.as_ref()));
        if let Some(Fan { kind: FanKind::Candidates { judge: Some(judge), .. }, .. }) =
            &mut step.fan
        {
            replace(judge, every.as_ref());
        }
    }
}

/// Replaces the agents of `work`. A model is kept only if it was written for the same program.
fn replace(work: &mut Work, command: Option<&Vec<String>>) {
    if let (Work::Agent { agents, .. }, Some(command)) = (work, command) {
        let same = agents.iter().find(|agent| agent.program() == command[0]).cloned();
        *agents = vec![AgentChoice { command: command.clone(), ..same.unwrap_or_default() }];
    }
}
