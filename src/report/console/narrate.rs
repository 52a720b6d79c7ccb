//! The console's line for each record.

use super::screen::{Line, Tone};
use crate::engine::{Attempt, State, status};
use crate::journal::{Event, ExplainedOutcome, FollowUp, NudgeReason, Outcome, StopReason};
use crate::model::plan::StepId;
use crate::model::{AttemptId, UnitId, UnitKind};
use crate::report::needs::Need;
use crate::report::words;
use crate::util::term::one_line;
use crate::util::words::{duration, list, noted};

/// Returns the line for `event`, which was just applied to `state`.
pub(crate) fn line(state: &State, event: &Event) -> Option<Line> {
    let unit = |id| &state.attempt(id).unit;
    let (tone, text) = match event {
        Event::AttemptStarted { .. } => (Tone::Start, started(state.attempts.last()?)),
        Event::Settled { attempt, result, follow_up, .. } => {
            return Some(settled(state, *attempt, result, *follow_up));
        }
        Event::StepEnded { step, result } => ended(state, step, result)?,
        Event::GaveUp { unit, result } if !unit.part.is_whole() => outcome_line(unit, result),
        Event::FixRound { jumps, .. } => {
            let (from, to) = (list(jumps.iter().map(|jump| &jump.from)), &jumps.first()?.to);
            let round = state.step(to)?.1.rounds;
            (Tone::Again, format!("fix round {round}: back to {to}, after {from}"))
        }
        Event::Repairing { step, producers } => {
            (Tone::Again, format!("running {} first, for {step}", list(producers)))
        }
        Event::Nudged { attempt, nudge_reason } => {
            let reason = match nudge_reason {
                NudgeReason::Artifact => "its artifact is missing",
                NudgeReason::Size(_) => "its artifact is too small",
                NudgeReason::Verdict => "its artifact has no verdict",
                NudgeReason::Pick => "it picked no candidate",
            };
            (Tone::Again, format!("{} nudged: {reason}", unit(*attempt)))
        }
        Event::Capped { attempt } => {
            (Tone::Warning, format!("{} passed its hard cap and is still running", unit(*attempt)))
        }
        Event::Picked { step, candidate } => {
            (Tone::Plain, format!("{step} keeps candidate {candidate}"))
        }
        Event::Conflicted { unit, files, .. } => {
            (Tone::Again, format!("{unit} conflicts in {}", one_line(&list(files), 300)))
        }
        Event::Asked { text, .. } => {
            let asker = state.questions.last()?.step.as_ref().map_or("a worker", StepId::as_str);
            (Tone::Plain, format!("{asker} says: {text}"))
        }
        Event::Answered { question, answer } => {
            let question = state.question(*question);
            let asker = question.step.as_ref().map_or("a worker", StepId::as_str);
            (Tone::Plain, format!("{asker} {}", words::answered(question, answer)))
        }
        Event::Stopping(StopReason::Interrupted) => (Tone::Plain, "stopping the workers".into()),
        Event::Stopping(StopReason::Budget(spent)) => (Tone::Plain, format!("stopping: {spent}")),
        Event::Noticed { attempt, notice } => {
            (Tone::Warning, words::warning(state, attempt.map(|id| state.attempt(id)), notice)?)
        }
        _ => return None,
    };
    Some(Line::new(tone, text))
}

pub(crate) fn need(need: &Need) -> Vec<Line> {
    let mut lines = vec![Line::new(Tone::Attention, noted(&need.headline, &need.text))];
    if !need.options.is_empty() {
        lines.push(Line::detail("Options", need.options.join(" | ")));
    }
    lines.extend(need.commands.iter().map(Line::from));
    lines
}

fn started(attempt: &Attempt) -> String {
    let mut facts = vec![words::worker_and_model(attempt)];
    if attempt.number > 1 {
        facts.push(format!("attempt {}", attempt.number));
    }
    facts.extend(words::cause(attempt.cause).map(str::to_owned));
    format!("{} started ({})", attempt.unit, list(facts))
}

fn settled(state: &State, id: AttemptId, result: &ExplainedOutcome, follow_up: FollowUp) -> Line {
    let attempt = state.attempt(id);
    let took = duration(status::took(attempt, state.now));
    let (tone, preposition) = match (result.outcome, follow_up) {
        (Outcome::Passed, _) => (Tone::Good, "in"),
        (Outcome::Stopped, _) => (Tone::Plain, "after"),
        (outcome, _) if outcome.pauses() => (Tone::Attention, "after"),
        (_, FollowUp::Again(_)) => (Tone::Again, "after"),
        _ => (Tone::Bad, "after"),
    };
    // An agent in a tab reports during its turn, before its last tokens are counted.
    let bound = if attempt.live { "at least " } else { "" };
    let spent = attempt.usage().map(|usage| format!(" ({bound}{})", words::spending(&usage)));
    let (unit, outcome) = (&attempt.unit, words::outcome(result.outcome));
    let text = format!("{unit} {outcome} {preposition} {took}{}", spent.unwrap_or_default());
    Line::new(tone, noted(text, &result.note))
}

/// Returns the line for the end of a step, unless the line of its only unit has said the same.
fn ended(state: &State, step: &StepId, result: &ExplainedOutcome) -> Option<(Tone, String)> {
    let whole = UnitId::whole(step.clone());
    let is_single = state.step(step)?.1.unit(UnitKind::Whole).is_some();
    let last = state.latest_attempt(&whole).and_then(|attempt| attempt.result.as_ref());
    let is_already_shown = is_single && (result.outcome == Outcome::Passed || last == Some(result));
    if is_already_shown { None } else { Some(outcome_line(&whole, result)) }
}

fn outcome_line(unit: &UnitId, result: &ExplainedOutcome) -> (Tone, String) {
    let tone = if result.outcome == Outcome::Passed { Tone::Good } else { Tone::Bad };
    (tone, noted(format!("{unit} {}", words::outcome(result.outcome)), &result.note))
}
