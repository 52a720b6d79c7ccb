//! Resolves lists of agents: their command lines, their models, and `--agent`.

use super::step::Context;
use super::step_list::{ListedStep, StepList};
use crate::config::diagnostic::{JsonPath, Key, Problems, Severity, quoted};
use crate::config::format::{AgentEntry, Agents, Tuning};
use crate::model::plan::{AgentChoice, FanKind, Step, Work};
use crate::platform;

/// Each step holds a copy of the default list, so the size of a list must be limited.
const MAX_AGENTS: usize = 64;
const MAX_LINE_BYTES: usize = 16 * 1024;

/// A place in the config, and the severity of a fault there.
pub(crate) struct Location<'a> {
    path: JsonPath,
    severity: Severity,
    problems: &'a Problems<'a>,
}

impl<'a> Location<'a> {
    pub(crate) fn of(step: &ListedStep<'a>) -> Self {
        Self { path: step.path.clone(), severity: step.severity(), problems: step.problems }
    }

    pub(crate) fn join(&self, key: impl Into<Key>) -> Self {
        Self { path: self.path.join(key), ..*self }
    }

    fn fault(&self, message: String, fix: &str) {
        self.problems.report(self.severity, self.path.clone(), message, fix);
    }
}

/// Returns the list in `defaults`, with the default model on its first entry.
pub(crate) fn defaults(tuning: &Tuning, problems: &Problems) -> Option<Vec<AgentChoice>> {
    let at = Location { path: JsonPath::of("defaults"), severity: Severity::Error, problems };
    check_settings(&tuning.model, &tuning.effort, &at);
    let mut agents = parse_list(tuning.agent.as_ref()?, &at);
    fill(&mut agents, tuning);
    Some(agents)
}

/// Returns the agents of a step, if the step or `defaults` names any.
pub(crate) fn of_step(own: &Tuning, context: &Context, at: &Location) -> Option<Vec<AgentChoice>> {
    let default_agents = context.default_agents.as_deref();
    check_settings(&own.model, &own.effort, at);
    let mut agents = match &own.agent {
        Some(written) => parse_list(written, at),
        None => {
            let mut agents = default_agents?.to_vec();
            agents[0].model = own.model.clone().or(agents[0].model.take());
            agents[0].effort = own.effort.clone().or(agents[0].effort.take());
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

/// Returns the list in the object at `parent`. It is never empty: a faulty entry becomes `?`.
pub(crate) fn parse_list(written: &Agents, parent: &Location) -> Vec<AgentChoice> {
    let at = parent.join("agent");
    match written {
        Agents::One(entry) => vec![parse_entry(entry, &at)],
        Agents::List(all) if all.is_empty() || all.len() > MAX_AGENTS => {
            let message = format!("`agent` must list from 1 to {MAX_AGENTS} agents");
            at.fault(message, r#"write it like ["claude", "codex"]"#);
            vec![unknown()]
        }
        Agents::List(all) => (0..all.len()).map(|i| parse_entry(&all[i], &at.join(i))).collect(),
    }
}

fn parse_entry(entry: &AgentEntry, at: &Location) -> AgentChoice {
    let (line, model, effort) = match entry {
        AgentEntry::Line(line) => (line.as_str(), None, None),
        AgentEntry::Detailed { agent, model, effort } => {
            (agent.as_deref().unwrap_or_default(), model.clone(), effort.clone())
        }
    };
    check_settings(&model, &effort, at);
    let command = words(line).unwrap_or_else(|(why, fix)| {
        at.fault(format!("`agent` {why}"), fix);
        unknown().command
    });
    AgentChoice { command, model, effort }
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

/// A model or an effort becomes one argument of the agent, so it must not look like a flag.
fn check_settings(model: &Option<String>, effort: &Option<String>, parent: &Location) {
    for (field, text) in [("model", model), ("effort", effort)] {
        let text = text.as_deref().unwrap_or_default();
        if text.starts_with('-') || text.contains(char::is_control) || text.len() > 500 {
            let message = format!("`{field}` cannot be {}", quoted(text));
            parent.join(field).fault(message, "write only the name; flags go into `agent`");
        }
    }
}

/// Applies each `--agent ID=AGENT`. A flag that names a step takes priority over `*`.
pub(crate) fn swap(steps: &mut [Step], list: &StepList, typed: &[String]) {
    let mut every = None;
    let mut own = vec![None; steps.len()];
    for flag in typed {
        let refuse = |why: &str, fix: &str| {
            list.problems.flag(Severity::Error, format!("--agent {} {why}", quoted(flag)), fix);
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
                if let Some(index) = list.for_flag("--agent", id) {
                    own[index] = Some(command);
                }
            }
        }
    }
    for (step, own) in steps.iter_mut().zip(&own) {
        replace(&mut step.work, own.as_ref().or(every.as_ref()));
        let kind = step.fan.as_mut().map(|fan| &mut fan.kind);
        if let Some(FanKind::Candidates { judge: Some(judge), .. }) = kind {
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
