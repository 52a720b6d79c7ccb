//! The lines that open and close a run.

use super::screen::{Line, Tone};
use crate::engine::State;
use crate::engine::status::{self, RunStatus};
use crate::git::DiffStat;
use crate::report::hints::Hint;
use crate::report::{Options, words};
use crate::util::term::one_line;
use crate::util::words::{duration, plural};

pub(crate) fn opening(state: &State, options: &Options) -> Vec<Line> {
    let verb = if state.resumes > 0 { "Resuming run" } else { "Run" };
    let steps = plural(status::progress(state).1, "step");
    let (run, pipeline) = (&state.run, &state.plan.source.name);
    let objective = one_line(&state.objective, 80);
    vec![
        Line::new(Tone::Plain, format!("{verb} {run} ({pipeline}, {steps}): {objective}")),
        Line::detail("Watch", options.workspace.artifacts_path().join("status.html").display()),
    ]
}

pub(crate) fn closing(
    state: &State,
    branch: Option<String>,
    changes: Option<DiffStat>,
    next: &[Hint],
) -> Vec<Line> {
    let mut lines = vec![headline(state, RunStatus::of(state, false), state.now)];
    lines.extend(facts(state, branch, changes));
    lines.extend(next.iter().map(Line::from));
    lines
}

pub(crate) fn headline(state: &State, run_status: RunStatus, now: i64) -> Line {
    let tone = match run_status {
        RunStatus::Running => Tone::Plain,
        RunStatus::Succeeded => Tone::Good,
        RunStatus::Failed | RunStatus::Unknown | RunStatus::Abandoned => Tone::Bad,
        _ => Tone::Attention,
    };
    let (passed, steps) = status::progress(state);
    let (steps, took) = (plural(steps, "step"), duration(now - state.started_at));
    let (run, status) = (&state.run, run_status.words());
    Line::new(tone, format!("Run {run} {status}: {passed} of {steps} passed in {took}"))
}

pub(crate) fn facts(state: &State, branch: Option<String>, changes: Option<DiffStat>) -> Vec<Line> {
    let facts = [
        ("Reason", Some(status::reason(state)).filter(|reason| !reason.is_empty())),
        ("Folder", Some(state.invocation.worktree.display().to_string())),
        ("Branch", branch),
        ("Changes", changes.map(|changes| changes.to_string())),
        ("Reports", Some(state.plan.artifacts_dir.clone())),
        ("Spent", words::run_spending(state)),
    ];
    facts.into_iter().filter_map(|(label, value)| Some(Line::detail(label, value?))).collect()
}

impl From<&Hint> for Line {
    fn from(hint: &Hint) -> Self {
        Self::detail(hint.label, &hint.command)
    }
}
