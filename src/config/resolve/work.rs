//! Resolves what a step's workers run: an agent with its spec, or a command, in one or more units.

use super::agents::{self, Location};
use super::filled;
use super::step::Context;
use super::step_list::ListedStep;
use crate::config::format::{Pick, Run, Text};
use crate::model::plan::{AgentChoice, Fan, FanKind, Work};

const DEFAULT_MAX_PARALLEL: u32 = 3;

const DEFAULT_JUDGE: &str = "Choose the candidate that meets the objective best. Judge by the \
    changes themselves, not by what their authors say of them: correctness first, then tests, \
    then the smaller and plainer change.";

pub(crate) fn work(entry: &ListedStep, context: &Context) -> Work {
    let file = entry.file;
    if let Some(run) = &file.run {
        return command_step(entry, run);
    }
    if entry.problems.is_rejected(&entry.path.join("run").0) {
        return Work::default();
    }
    let agents = agents::of_step(&file.tuning, context, &Location::of(entry));
    let spec = file.spec.as_ref().map(Text::joined).unwrap_or_default();
    match (&agents, spec.trim().is_empty()) {
        (None, true) if file.spec.is_none() => {
            let fix = "give it `agent` and `spec`, or a command as `run`";
            entry.fault("run", "has no `agent`, `spec` or `run`", fix);
        }
        (None, _) if !entry.problems.is_rejected(&["defaults".into(), "agent".into()]) => {
            let fix = r#"add "agent": "claude" here or in `defaults`"#;
            entry.fault("agent", "has no `agent`", fix);
        }
        (_, true) => entry.fault("spec", "has no `spec`", "say what the agent is to do"),
        (_, false) => {}
    }
    if spec.contains("{objective}") {
        let what = "has {objective} in its `spec`, where it is not replaced";
        entry.warn("spec", what, "remove it: every prompt begins with the objective");
    }
    unfilled_placeholders(entry, "spec", &spec);
    Work::Agent { agents: agents.unwrap_or_else(|| vec![agents::unknown()]), spec }
}

fn command_step(entry: &ListedStep, run: &Run) -> Work {
    let file = entry.file;
    for (field, is_set) in [("agent", file.tuning.agent.is_some()), ("spec", file.spec.is_some())] {
        if is_set {
            let what = format!("has both `run` and `{field}`");
            entry.fault(field, &what, "a step is a command or an agent: remove one");
        }
    }
    let for_agents = [
        ("model", file.tuning.model.is_some()),
        ("effort", file.tuning.effort.is_some()),
        ("permissions", file.tuning.permissions.is_some()),
        ("interactive", file.interactive == Some(true)),
        ("skills", !file.skills.is_empty()),
        ("mcp", !file.mcp.is_empty()),
    ];
    for (field, _) in for_agents.into_iter().filter(|(_, is_set)| *is_set) {
        let what = format!("runs a command, on which `{field}` has no effect");
        entry.warn(field, &what, "remove it");
    }
    command(entry, "run", run)
}

fn command(entry: &ListedStep, field: &str, run: &Run) -> Work {
    let (work, first) = match run {
        Run::Shell(line) => (Work::Shell(line.clone()), Some(line)),
        Run::Argv(words) => (Work::Argv(words.clone()), words.first()),
    };
    if first.is_none_or(|first| first.trim().is_empty()) {
        entry.fault(field, "has an empty `run`", r#"write a command, such as "npm test""#);
    }
    match run {
        Run::Argv(words) => unfilled_placeholders(entry, field, &words.join(" ")),
        Run::Shell(line) => {
            let line = line.replace("${", "");
            let all = ["{out}", "{tasks}", "{reads}", "{artifacts}", "{item}", "{objective}"];
            if let Some(name) = all.into_iter().find(|name| line.contains(name)) {
                let what = format!("has {name} in a shell line, where it is not replaced");
                let fix =
                    "write `run` as a list of arguments, or use a variable such as $ORCA_FLOW_OUT";
                entry.warn(field, &what, fix);
            }
        }
    }
    work
}

fn unfilled_placeholders(entry: &ListedStep, field: &str, text: &str) {
    let file = entry.file;
    let needs = [("{tasks}", "progress", &file.progress), ("{item}", "forEach", &file.for_each)];
    for (placeholder, source, value) in needs {
        if text.contains(placeholder) && filled(value).is_none() {
            let what = format!("uses {placeholder}, but has no `{source}`");
            entry.warn(field, &what, &format!("add `{source}`, or remove the placeholder"));
        }
    }
}

pub(crate) fn fan(entry: &ListedStep, work: &Work, context: &Context) -> Option<Fan> {
    let file = entry.file;
    let pick = file.pick.as_ref().filter(|pick| **pick != Pick::default());
    if pick.is_some() && file.candidates.is_none() {
        entry.fault("pick", "has `pick` without `candidates`", r#"add "candidates": 2"#);
    }
    let kind = match (filled(&file.for_each), file.candidates) {
        (None, None) => return None,
        (Some(source), None) => FanKind::ForEach(source.into()),
        (None, Some(count)) => {
            let run = pick.and_then(|pick| pick.run.as_ref());
            let check = run.map(|run| command(entry, "pick", run));
            let judge = pick.and_then(|pick| judge(entry, pick, work.agents(), context));
            FanKind::Candidates { count, check, judge }
        }
        (Some(_), Some(_)) => {
            entry.fault("candidates", "has both `forEach` and `candidates`", "keep one");
            return None;
        }
    };
    let max_parallel = file.tuning.max_parallel.or(context.file.defaults.tuning.max_parallel);
    Some(Fan { kind, max_parallel: max_parallel.unwrap_or(DEFAULT_MAX_PARALLEL) })
}

fn judge(entry: &ListedStep, pick: &Pick, own: &[AgentChoice], context: &Context) -> Option<Work> {
    let location = Location::of(entry).join("pick");
    let agents = match (&pick.agent, &pick.spec, &context.default_agents) {
        (Some(written), ..) => agents::parse_list(written, &location),
        (None, None, _) => return None,
        _ if !own.is_empty() => own.to_vec(),
        (.., Some(defaults)) => defaults.clone(),
        (.., None) => {
            entry.fault("pick", "has no agent to judge by `pick.spec`", "add `pick.agent`");
            return None;
        }
    };
    let spec = pick.spec.as_ref().map_or(DEFAULT_JUDGE.into(), Text::joined);
    Some(Work::Agent { agents: agents::without_unset_values(agents), spec })
}
