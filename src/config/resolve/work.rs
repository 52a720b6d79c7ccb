//! What a step's workers run: an agent with its instructions or a command, once or fanned out.

use super::agents::{self, Place};
use super::filled;
use super::roster::Entry;
use super::step::Context;
use crate::config::diagnostic::Problems;
use crate::config::format::{Pick, Run, Text};
use crate::model::plan::{AgentChoice, Fan, FanKind, Work};

const DEFAULT_MAX_PARALLEL: u32 = 3;

const DEFAULT_JUDGE: &str = "Choose the candidate that meets the objective best. Judge by the \
    changes themselves, not by what their authors say of them: correctness first, then tests, \
    then the smaller and plainer change.";

pub fn work(entry: &Entry, context: &Context, problems: &mut Problems) -> Work {
    let file = entry.file;
    if let Some(run) = &file.run {
        return command_step(entry, run, problems);
    }
    if problems.is_rejected(&entry.path.join("run").0) {
        return Work::default();
    }
    let place = Place { parent: &entry.path, severity: entry.severity() };
    let defaults = (&context.file.defaults.tuning, context.default_agents.as_deref());
    let agents = agents::of_step(&file.tuning, defaults, &place, problems);
    let spec = file.spec.as_ref().map(Text::joined).unwrap_or_default();
    match (&agents, spec.trim().is_empty()) {
        (None, true) if file.spec.is_none() => {
            let fix = "give it `agent` and `spec`, or a command as `run`";
            entry.fault(problems, "run", "has no `agent`, `spec` or `run`", fix);
        }
        (None, _) if !problems.is_rejected(&["defaults".into(), "agent".into()]) => {
            let fix = r#"add "agent": "claude" here or in `defaults`"#;
            entry.fault(problems, "agent", "has no `agent`", fix);
        }
        (_, true) => entry.fault(problems, "spec", "has no `spec`", "say what the agent is to do"),
        (_, false) => {}
    }
    if spec.contains("{objective}") {
        let what = "has {objective} in its `spec`, where it is not replaced";
        entry.doubt(problems, "spec", what, "remove it: every prompt begins with the objective");
    }
    unfilled_placeholders(entry, "spec", &spec, problems);
    Work::Agent { agents: agents.unwrap_or_else(|| vec![agents::unknown()]), spec }
}

fn command_step(entry: &Entry, run: &Run, problems: &mut Problems) -> Work {
    let file = entry.file;
    for (field, is_set) in [("agent", file.tuning.agent.is_some()), ("spec", file.spec.is_some())] {
        if is_set {
            let what = format!("has both `run` and `{field}`");
            entry.fault(problems, field, &what, "a step is a command or an agent: remove one");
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
        entry.doubt(problems, field, &what, "remove it");
    }
    command(entry, "run", run, problems)
}

fn command(entry: &Entry, field: &str, run: &Run, problems: &mut Problems) -> Work {
    let (work, first) = match run {
        Run::Shell(line) => (Work::Shell(line.clone()), Some(line)),
        Run::Argv(words) => (Work::Argv(words.clone()), words.first()),
    };
    if first.is_none_or(|first| first.trim().is_empty()) {
        entry.fault(
            problems,
            field,
            "has an empty `run`",
            r#"write a command, such as "npm test""#,
        );
    }
    match run {
        Run::Argv(words) => unfilled_placeholders(entry, field, &words.join(" "), problems),
        Run::Shell(line) => {
            let line = line.replace("${", "");
            let all = ["{out}", "{tasks}", "{reads}", "{artifacts}", "{item}", "{objective}"];
            if let Some(name) = all.into_iter().find(|name| line.contains(name)) {
                let what = format!("has {name} in a shell line, where it is not replaced");
                let fix =
                    "write `run` as a list of arguments, or use a variable such as $ORCA_FLOW_OUT";
                entry.doubt(problems, field, &what, fix);
            }
        }
    }
    work
}

fn unfilled_placeholders(entry: &Entry, field: &str, text: &str, problems: &mut Problems) {
    let needs = [
        ("{tasks}", "progress", &entry.file.progress),
        ("{item}", "forEach", &entry.file.for_each),
    ];
    for (placeholder, source, value) in needs {
        if text.contains(placeholder) && filled(value).is_none() {
            let what = format!("uses {placeholder}, but has no `{source}`");
            entry.doubt(
                problems,
                field,
                &what,
                format!("add `{source}`, or remove the placeholder"),
            );
        }
    }
}

pub fn fan(entry: &Entry, work: &Work, context: &Context, problems: &mut Problems) -> Option<Fan> {
    let file = entry.file;
    let pick = file.pick.as_ref().filter(|pick| **pick != Pick::default());
    if pick.is_some() && file.candidates.is_none() {
        entry.fault(problems, "pick", "has `pick` without `candidates`", r#"add "candidates": 2"#);
    }
    let kind = match (filled(&file.for_each), file.candidates) {
        (None, None) => return None,
        (Some(source), None) => FanKind::ForEach(source.into()),
        (None, Some(count)) => FanKind::Candidates {
            count,
            check: pick
                .and_then(|pick| pick.run.as_ref())
                .map(|run| command(entry, "pick", run, problems)),
            judge: pick.and_then(|pick| judge(entry, pick, work.agents(), context, problems)),
        },
        (Some(_), Some(_)) => {
            entry.fault(problems, "candidates", "has both `forEach` and `candidates`", "keep one");
            return None;
        }
    };
    let max_parallel = file.tuning.max_parallel.or(context.file.defaults.tuning.max_parallel);
    Some(Fan { kind, max_parallel: max_parallel.unwrap_or(DEFAULT_MAX_PARALLEL) })
}

fn judge(
    entry: &Entry,
    pick: &Pick,
    own: &[AgentChoice],
    context: &Context,
    problems: &mut Problems,
) -> Option<Work> {
    let place = Place { parent: &entry.path.join("pick"), severity: entry.severity() };
    let agents = match (&pick.agent, &pick.spec, &context.default_agents) {
        (Some(written), ..) => agents::list(written, &place, problems),
        (None, None, _) => return None,
        _ if !own.is_empty() => own.to_vec(),
        (.., Some(defaults)) => defaults.clone(),
        (.., None) => {
            entry.fault(
                problems,
                "pick",
                "has no agent to judge by `pick.spec`",
                "add `pick.agent`",
            );
            return None;
        }
    };
    let spec = pick.spec.as_ref().map_or(DEFAULT_JUDGE.into(), Text::joined);
    Some(Work::Agent { agents: agents::settled(agents), spec })
}
