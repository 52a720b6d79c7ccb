//! The text that `orca-flow status` prints.

use super::narrate;
use super::screen::{Line, Tone};
use super::summary::{facts, headline};
use crate::engine::State;
use crate::engine::status::{RunStatus, StepStatus};
use crate::report::hints::Hints;
use crate::report::needs::Need;
use crate::report::step_summary::StepSummary;
use crate::report::words;
use crate::util::term::one_line;
use crate::util::words::{duration, list};
use crate::workspace::RunDir;

pub(crate) fn overview(state: &State, run: &RunDir, has_coordinator: bool) -> String {
    let (run_status, hints) = (RunStatus::of(state, has_coordinator), Hints::here(state, run));
    let is_running = run_status == RunStatus::Running;
    let now = if is_running { chrono::Utc::now().timestamp_millis() } else { state.now };
    let mut head = vec![
        headline(state, run_status, now),
        Line::detail("Objective", one_line(&state.objective, 100)),
    ];
    head.extend(facts(state, state.invocation.branch.clone(), None));
    let next: Vec<Line> = if is_running {
        Need::all(state, &hints).iter().flat_map(narrate::need).collect()
    } else {
        hints.next().iter().map(Line::from).collect()
    };
    let blocks = [head, steps(state, now), next].into_iter().filter(|block| !block.is_empty());
    let styled = |line: &Line| line.styled(console::Style::new());
    let blocks = blocks.map(|block| block.iter().map(styled).collect::<Vec<_>>().join("\n"));
    blocks.collect::<Vec<_>>().join("\n\n")
}

fn steps(state: &State, now: i64) -> Vec<Line> {
    let summaries: Vec<StepSummary> =
        StepSummary::all(state).into_iter().filter(StepSummary::is_in_run).collect();
    let width =
        summaries.iter().map(|summary| summary.step.id.as_str().chars().count()).max().unwrap_or(0);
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
