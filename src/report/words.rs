//! The words that all views use for the engine's terms.

use crate::engine::{Attempt, Question, State, status};
use crate::journal::{Answer, Cause, Notice, Outcome};
use crate::model::Usage;
use crate::model::plan::AgentChoice;
use crate::util::words::{count, dollars, duration, list, noted, plural};

pub(crate) fn spending(usage: &Usage) -> String {
    let tokens = count(usage.total());
    match usage.usd {
        Some(usd) => format!("{tokens} tokens, an estimated {}", dollars(usd)),
        None => format!("{tokens} tokens"),
    }
}

/// Describes the run's spending and what is unknown about it, if any agent has worked.
pub(crate) fn run_spending(state: &State) -> Option<String> {
    let by_agents = state.attempts.iter().filter(|attempt| attempt.agent.is_some()).count();
    if by_agents == 0 {
        return None;
    }
    let mut known = spending(&state.spent);
    let unpriced =
        state.attempts.iter().filter_map(Attempt::usage).any(|u| u.usd.is_none() && u.total() > 0);
    if unpriced && state.spent.usd.is_some() {
        known += " for some of them";
    }
    match status::unmetered(&state.attempts) {
        0 => Some(known),
        unknown if unknown == by_agents => Some("unknown".into()),
        unknown => Some(format!("{known}; unknown for {}", plural(unknown, "attempt"))),
    }
}

/// Returns an agent's program, or `command`. The arguments are left out: they may hold a key.
pub(crate) fn worker(agent: Option<&AgentChoice>) -> &str {
    agent.map_or("command", AgentChoice::program)
}

pub(crate) fn worker_and_model(attempt: &Attempt) -> String {
    let model = attempt.agent.as_ref().and_then(|agent| agent.model.as_deref());
    list([worker(attempt.agent.as_ref())].into_iter().chain(model))
}

pub(crate) fn outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Passed => "passed",
        Outcome::Rejected => "failed",
        Outcome::NoArtifact => "left no artifact",
        Outcome::NoVerdict => "gave no verdict",
        Outcome::Tampered => "changed files",
        Outcome::Unchanged => "fixed nothing",
        Outcome::Crashed => "crashed",
        Outcome::TimedOut => "timed out",
        Outcome::Limited => "hit a limit",
        Outcome::LoggedOut => "is logged out",
        Outcome::NeedsPerson => "needs a person",
        Outcome::Stopped => "stopped",
        Outcome::Lost => "was lost",
        Outcome::Declined => "was declined",
        Outcome::NoInput => "cannot start",
        Outcome::Unmerged => "did not merge",
    }
}

/// Returns why an attempt runs, or `None` for an ordinary first attempt.
pub(crate) fn cause(cause: Cause) -> Option<&'static str> {
    match cause {
        Cause::First => None,
        Cause::Fix => Some("fix round"),
        Cause::Rerun => Some("rerun"),
        Cause::Repair => Some("repair"),
        Cause::Retry => Some("retry"),
        Cause::Continue => Some("continued"),
        Cause::Conflict => Some("merge conflict"),
    }
}

pub(crate) fn answered(question: &Question, answer: &Answer) -> String {
    let verb = match answer {
        Answer { automatic: true, .. } => "answered automatically",
        _ if question.is_mail() => "answered",
        Answer { yes: true, .. } => "approved",
        _ => "rejected",
    };
    noted(verb, &answer.text)
}

/// Returns the text of a notice, if the notice is a warning.
pub(crate) fn warning(state: &State, attempt: Option<&Attempt>, notice: &Notice) -> Option<String> {
    match (notice, attempt) {
        (Notice::Warning(text), None) => Some(text.clone()),
        (Notice::Warning(text), Some(attempt)) => Some(format!("{}: {text}", attempt.unit)),
        (Notice::Silent, Some(Attempt { unit, .. })) => {
            let quiet = duration(state.step(&unit.step)?.0.limits.silence_ms as i64);
            let silent = format!("{unit} has been silent for {quiet}");
            Some(silent + "; it is left to work until its hard cap")
        }
        _ => None,
    }
}
