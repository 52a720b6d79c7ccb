//! What `orca-flow status` prints.

use super::narrate;
use super::screen::{Line, Tone};
use super::summary::{facts, verdict};
use crate::engine::State;
use crate::engine::status::{RunStatus, StepStatus};
use crate::report::hints::Hints;
use crate::report::needs::Need;
use crate::report::tally::Tally;
use crate::report::words;
use crate::util::term::one_line;
use crate::workspace::RunDir;

/// The run at a glance. `attended` says whether a coordinator lives.
pub fn overview(state: &State, run: &RunDir, attended: bool) -> String {
    let (standing, hints) = (RunStatus::of(state, attended), Hints::here(state, run));
    let is_running = standing == RunStatus::Running;
    let now = if is_running { chrono::Utc::now().timestamp_millis() } else { state.now };
    let mut head = vec![
        verdict(state, standing, now),
        Line::detail("Objective", one_line(&state.objective, 100)),
    ];
    head.extend(facts(state, state.invocation.branch.clone(), None));
    let next = match is_running {
        true => Need::all(state, &hints).iter().flat_map(narrate::need).collect(),
        false => hints.next().iter().map(Line::from).collect::<Vec<_>>(),
    };
    let blocks = [head, steps(state, now), next].into_iter().filter(|block| !block.is_empty());
    let styled = |line: &Line| line.styled(console::Style::new());
    let blocks = blocks.map(|block| block.iter().map(styled).collect::<Vec<_>>().join("\n"));
    blocks.collect::<Vec<_>>().join("\n\n")
}

fn steps(state: &State, now: i64) -> Vec<Line> {
    let tallies: Vec<Tally> = Tally::all(state).into_iter().filter(Tally::is_in_run).collect();
    let width =
        tallies.iter().map(|tally| tally.step.id.as_str().chars().count()).max().unwrap_or(0);
    let line = |tally: &Tally| {
        let tone = match tally.mark() {
            StepStatus::Succeeded => Tone::Good,
            StepStatus::Failed => Tone::Bad,
            StepStatus::Unknown | StepStatus::WaitingApproval => Tone::Attention,
            StepStatus::Running => Tone::Plain,
            StepStatus::Pending | StepStatus::Skipped => Tone::Detail,
        };
        let worked =
            if tally.tries() > 0 { words::duration(tally.worked(now)) } else { String::new() };
        let notes = [
            (tally.tries() > 1).then(|| format!("attempt {}", tally.tries())),
            tally.usage().as_ref().map(words::spending),
            Some(one_line(tally.note(), 200)).filter(|note| !note.is_empty()),
        ];
        let (id, status, workers) = (&tally.step.id, tally.mark().words(), tally.workers());
        let notes = words::list(notes.into_iter().flatten());
        Line::new(tone, format!("{id:width$}  {status:9}  {workers:8}  {worked:>7}  {notes}"))
    };
    tallies.iter().map(line).collect()
}
