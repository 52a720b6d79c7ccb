//! The events that `--json` prints. Their shape is public and versioned, and `docs/events.md`
//! describes it. The journal's shape is separate, so it can change.

use serde_json::{Value, json};

use super::hints::Hint;
use super::needs::Need;
use super::{Options, words};
use crate::engine::status::{self, RunStatus, StepStatus};
use crate::engine::{Attempt, Phase, State};
use crate::git::DiffStat;
use crate::journal::Event;
use crate::model::{AttemptId, Usage};

/// Is raised when a field is removed or changes its meaning, but not when a field is added.
pub(crate) const VERSION: u32 = 1;

fn event(state: &State, name: &str, fields: Value) -> Value {
    let head = json!({ "version": VERSION, "event": name, "run": state.run, "at": state.now });
    with_fields(head, fields)
}

/// Adds the fields of `more` to a JSON object.
pub(crate) fn with_fields(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

fn attempt_event(state: &State, name: &str, attempt: &Attempt, fields: Value) -> Value {
    let Attempt { unit, number, .. } = attempt;
    let identity = json!({ "step": unit.step, "part": unit.part.name(), "attempt": number });
    event(state, name, with_fields(identity, fields))
}

fn tokens(usage: Usage) -> Value {
    json!({
        "input": usage.input, "output": usage.output,
        "cacheRead": usage.cache_read, "cacheWrite": usage.cache_write,
        "total": usage.total(), "usd": usage.usd,
    })
}

pub(crate) fn run_started(state: &State, options: &Options) -> Value {
    let steps = state.each_step().filter(|(_, step)| step.phase != Phase::Skipped);
    let fields = json!({
        "resumed": state.resumes > 0,
        "objective": state.objective,
        "config": state.plan.source.name,
        "runtime": state.invocation.runtime,
        "worktree": options.workspace.root().to_string_lossy(),
        "artifacts": options.workspace.artifacts_path().to_string_lossy(),
        "steps": steps.map(|(step, _)| &step.id).collect::<Vec<_>>(),
    });
    event(state, "run-started", fields)
}

/// Returns the JSON event for a record that was just applied to `state`, if there is one.
pub(crate) fn of_record(state: &State, recorded: &Event) -> Option<Value> {
    Some(match recorded {
        Event::StepStarted { step } => event(state, "step-started", json!({ "step": step })),
        Event::StepEnded { step, result } => {
            let status = StepStatus::from(result.outcome);
            let fields = json!({ "step": step, "status": status, "outcome": result.outcome, "note": result.note });
            event(state, "step-ended", fields)
        }
        Event::AttemptStarted { cause, .. } => {
            let attempt = state.attempts.last()?;
            let agent = attempt.agent.as_ref();
            let fields = json!({
                "cause": cause,
                "agent": agent.map(|agent| words::worker(Some(agent))),
                "model": agent.and_then(|agent| agent.model.as_ref()),
            });
            attempt_event(state, "attempt-started", attempt, fields)
        }
        Event::Settled { attempt, result, .. } => {
            let attempt = state.attempt(*attempt);
            let fields = json!({
                "status": StepStatus::from(result.outcome), "outcome": result.outcome, "note": result.note,
                "durationMs": status::took(attempt, state.now),
                "artifact": artifact(state, attempt),
                "usage": attempt.usage().map(tokens),
            });
            attempt_event(state, "attempt-ended", attempt, fields)
        }
        Event::Nudged { attempt, .. } => {
            let attempt = state.attempt(*attempt);
            attempt_event(state, "nudged", attempt, json!({ "nudges": attempt.nudges() }))
        }
        Event::Spent { attempt, .. } => {
            let attempt = state.attempt(*attempt);
            attempt_event(state, "usage", attempt, json!({ "usage": attempt.usage().map(tokens) }))
        }
        Event::FixRound { jumps, reopened, .. } => {
            let jumps: Vec<_> =
                jumps.iter().map(|j| json!({ "from": j.from, "to": j.to })).collect();
            event(state, "fix-round", json!({ "jumps": jumps, "reopened": reopened }))
        }
        Event::Answered { question, answer } => {
            let fields = json!({
                "step": state.question(*question).step,
                "yes": answer.yes, "text": answer.text, "automatic": answer.automatic,
            });
            event(state, "answered", fields)
        }
        Event::Noticed { attempt, notice } => {
            let attempt = attempt.map(|id| state.attempt(id));
            let text = words::warning(state, attempt, notice)?;
            event(state, "warning", json!({ "step": attempt.map(|a| &a.unit.step), "text": text }))
        }
        _ => return None,
    })
}

/// Returns the path from the worktree to the attempt's artifact, if the attempt wrote it.
pub(crate) fn artifact(state: &State, attempt: &Attempt) -> Option<String> {
    attempt.evidence()?.artifact.as_ref()?;
    Some(format!("{}/{}", state.plan.artifacts_dir, state.role(&attempt.unit)?.artifact()))
}

pub(crate) fn activity(state: &State, attempt: AttemptId, text: &str) -> Value {
    let fields = json!({ "at": chrono::Utc::now().timestamp_millis(), "text": text });
    attempt_event(state, "activity", state.attempt(attempt), fields)
}

pub(crate) fn attention(state: &State, need: &Need) -> Value {
    event(state, "attention", json!(need))
}

pub(crate) fn run_ended(state: &State, changes: Option<DiffStat>, next: &[Hint]) -> Value {
    let conclusion = state.conclusion.as_ref();
    let fields = json!({
        "status": RunStatus::of(state, false),
        "step": conclusion.and_then(|conclusion| conclusion.step.as_ref()),
        "reason": conclusion.map_or("", |conclusion| &conclusion.reason),
        "durationMs": state.now - state.started_at,
        "usage": status::spent(state).map(tokens),
        "unmeteredAttempts": status::unmetered(&state.attempts),
        "changes": changes.map(|c| json!({ "files": c.files, "insertions": c.insertions, "deletions": c.deletions })),
        "next": next,
    });
    event(state, "run-ended", fields)
}
