//! The lines that sum up a run: at its start, while it works, at its end, and in `orca-flow status`.

use std::collections::HashMap;

use console::{Style, style};

use super::narrate;
use super::screen::{Line, Tone};
use crate::engine::State;
use crate::engine::status::{self, RunStatus, StepStatus};
use crate::git::DiffStat;
use crate::model::AttemptId;
use crate::report::hints::{Hint, Hints};
use crate::report::needs::Need;
use crate::report::step_summary::StepSummary;
use crate::report::{Options, words};
use crate::util::term::one_line;
use crate::util::words::{duration, list, plural};
use crate::workspace::RunDir;

const SPINNER: [char; 4] = ['◐', '◓', '◑', '◒'];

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

/// Returns the lines that a terminal redraws: one for each worker, and one for the totals.
pub(crate) fn live(state: &State, activity: &HashMap<AttemptId, String>) -> Vec<String> {
    let now = chrono::Utc::now().timestamp_millis();
    let working: Vec<_> = (state.open_attempts().filter(|attempt| attempt.result.is_none()))
        .map(|attempt| (one_line(&attempt.unit.to_string(), 40), attempt))
        .collect();
    let Some(width) = working.iter().map(|(name, _)| name.chars().count()).max() else {
        return Vec::new();
    };
    let spinner = style(SPINNER[(now / 500).rem_euclid(4) as usize]).cyan();
    let workers = working.iter().map(|(name, attempt)| {
        let latest = match &attempt.dialog {
            Some(dialog) => style(format!("parked on {}", one_line(dialog, 100))).yellow(),
            None => style(activity.get(&attempt.id).cloned().unwrap_or_default()).dim(),
        };
        let worker = one_line(words::worker(attempt.agent.as_ref()), 20);
        let took = duration(status::took(attempt, now));
        format!("{spinner} {:width$}  {worker:8} {took:>7}  {latest}", style(name).bold())
    });
    let (passed, steps) = status::progress(state);
    let mut totals = format!("  {passed} of {}", plural(steps, "step"));
    if state.spent.total() > 0 {
        totals = format!("{totals} · {}", words::spending(&state.spent));
    }
    workers.chain([style(totals).dim().to_string()]).collect()
}

pub(crate) fn overview(state: &State, run: &RunDir, has_coordinator: bool) -> String {
    let (run_status, hints) = (RunStatus::of(state, has_coordinator), Hints::here(state, run));
    let is_running = run_status == RunStatus::Running;
    let now = if is_running { chrono::Utc::now().timestamp_millis() } else { state.now };
    let objective = Line::detail("Objective", one_line(&state.objective, 100));
    let mut head = vec![headline(state, run_status, now), objective];
    head.extend(facts(state, state.invocation.branch.clone(), None));
    let next: Vec<Line> = if is_running {
        Need::all(state, &hints).iter().flat_map(narrate::need).collect()
    } else {
        hints.next().iter().map(Line::from).collect()
    };
    let blocks = [head, steps(state, now), next].into_iter().filter(|block| !block.is_empty());
    let styled = |line: &Line| line.styled(Style::new());
    let blocks = blocks.map(|block| block.iter().map(styled).collect::<Vec<_>>().join("\n"));
    blocks.collect::<Vec<_>>().join("\n\n")
}

fn steps(state: &State, now: i64) -> Vec<Line> {
    let summaries = StepSummary::in_run(state);
    let width = summaries.iter().map(|summary| summary.step.id.as_str().chars().count()).max();
    let width = width.unwrap_or(0);
    let line = |summary: &StepSummary| {
        let tone = match summary.status() {
            StepStatus::Succeeded => Tone::Good,
            StepStatus::Failed => Tone::Bad,
            StepStatus::Unknown | StepStatus::WaitingApproval => Tone::Attention,
            StepStatus::Running => Tone::Plain,
            StepStatus::Pending | StepStatus::Skipped => Tone::Detail,
        };
        let attempts = summary.attempt_count();
        let worked = if attempts > 0 { duration(summary.worked_ms(now)) } else { String::new() };
        let notes = [
            (attempts > 1).then(|| format!("attempt {attempts}")),
            summary.usage().as_ref().map(words::spending),
            Some(one_line(summary.note(), 200)).filter(|note| !note.is_empty()),
        ];
        let (id, status, workers) = (&summary.step.id, summary.status().words(), summary.workers());
        let notes = list(notes.into_iter().flatten());
        Line::new(tone, format!("{id:width$}  {status:9}  {workers:8}  {worked:>7}  {notes}"))
    };
    summaries.iter().map(line).collect()
}

pub(super) fn headline(state: &State, run_status: RunStatus, now: i64) -> Line {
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

pub(super) fn facts(state: &State, branch: Option<String>, changes: Option<DiffStat>) -> Vec<Line> {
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
        Self::detail(&hint.label, &hint.command)
    }
}
