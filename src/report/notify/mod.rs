//! Messages about a run, sent to a chat or any other webhook.

mod config;
mod delivery;
mod payload;

use serde_json::{Value, json};

pub(crate) use self::config::{Config, load};
pub(super) use self::delivery::Notifier;
use crate::engine::status::{self, RunStatus, StepStatus};
use crate::engine::{Attempt, State};
use crate::journal::ExplainedOutcome;
use crate::report::hints::Hint;
use crate::report::needs::Need;
use crate::report::{events, words};
use crate::util::term::one_line;
use crate::util::words::duration;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Topic {
    Step,
    Run,
    Attention,
}

/// The content of a message, before it is formatted for a provider.
pub(crate) struct Notification {
    topic: Topic,
    /// Short lines, which may hold anything that users and agents wrote.
    lines: Vec<String>,
    commands: Vec<Hint>,
    /// The same content for the generic webhook.
    data: Value,
}

impl Notification {
    pub(crate) fn settled(state: &State, attempt: &Attempt, result: &ExplainedOutcome) -> Self {
        let unit = &attempt.unit;
        let title = state.step(&unit.step).map_or("", |(step, _)| &step.title);
        let (status, took) = (StepStatus::from(result.outcome), status::took(attempt, state.now));
        let artifact = events::artifact(state, attempt);
        let (name, outcome) = (one_line(title, 120), status.words().to_uppercase());
        let headline =
            format!("{name} ({unit}): {outcome} in {}, attempt {}", duration(took), attempt.number);
        let data = json!({
            "event": "step", "run": state.run, "objective": objective(state),
            "step": unit.step, "part": unit.part.name(), "title": title, "status": status,
            "attempt": attempt.number, "durationMs": took, "note": result.note, "artifact": artifact,
        });
        let lines = [headline, result.note.clone(), artifact.unwrap_or_default(), run_line(state)];
        Self::new(Topic::Step, &lines, Vec::new(), data)
    }

    pub(crate) fn attention(state: &State, need: Need) -> Self {
        let options = need.options.join(" | ");
        let data = json!({
            "event": "attention", "run": state.run, "objective": objective(state), "step": need.step,
            "kind": need.kind, "text": need.text, "options": need.options, "commands": need.commands,
        });
        let lines = [need.headline, need.text, options, run_line(state), folder_line(state)];
        Self::new(Topic::Attention, &lines, need.commands, data)
    }

    pub(crate) fn ended(state: &State, next: Vec<Hint>) -> Self {
        let (run_status, took) = (RunStatus::of(state, false), state.now - state.started_at);
        let outcome = run_status.words().to_uppercase();
        let lines = [
            format!("Run {}: {outcome} after {}", state.run, duration(took)),
            one_line(&state.objective, 80),
            status::reason(state),
            words::run_spending(state).map_or(String::new(), |spent| format!("Spent: {spent}")),
            folder_line(state),
        ];
        let data = json!({
            "event": "run", "run": state.run, "objective": objective(state),
            "status": run_status.overall(), "ending": run_status, "durationMs": took,
            "reason": status::reason(state), "commands": next,
        });
        Self::new(Topic::Run, &lines, next, data)
    }

    fn new(topic: Topic, lines: &[String], commands: Vec<Hint>, data: Value) -> Self {
        let lines = lines.iter().map(|line| one_line(line, 500));
        Self { topic, lines: lines.filter(|line| !line.is_empty()).collect(), commands, data }
    }
}

fn run_line(state: &State) -> String {
    format!("Run {}: {}", state.run, one_line(&state.objective, 80))
}

fn folder_line(state: &State) -> String {
    format!("Folder: {}", state.invocation.worktree.display())
}

/// Shortens the objective, which may be a mebibyte long and is sent after every step.
fn objective(state: &State) -> String {
    state.objective.chars().take(2000).collect()
}
