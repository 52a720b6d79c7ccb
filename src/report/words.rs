//! Numbers and the engine's terms, as every view words them.

use chrono::{DateTime, Local};

use crate::engine::{Attempt, Question, State, status};
use crate::journal::{Answer, Cause, Notice, Outcome};
use crate::model::Usage;
use crate::model::plan::AgentChoice;

/// `0.4s`, `12s`, `3m 05s` or `2h 10m`.
pub fn duration(ms: i64) -> String {
    let ms = ms.max(0);
    match ms / 1000 {
        ..10 => format!("{}.{}s", ms / 1000, ms % 1000 / 100),
        s @ ..60 => format!("{s}s"),
        s @ ..3600 => format!("{}m {:02}s", s / 60, s % 60),
        s => format!("{}h {:02}m", s / 3600, s % 3600 / 60),
    }
}

/// The local date and time of epoch milliseconds.
pub fn time(at: i64) -> String {
    let time = DateTime::from_timestamp_millis(at).unwrap_or_default();
    time.with_timezone(&Local).format("%Y-%m-%d %H:%M:%S").to_string()
}

/// `1,234,567`.
pub fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// `1 step`, `2 steps`.
pub fn plural(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Dollars to the cent; a small sum is never shown as nothing.
pub fn dollars(usd: f64) -> String {
    if usd > 0.0 && usd < 0.01 { format!("${usd:.4}") } else { format!("${usd:.2}") }
}

/// Tokens, and their cost where it is known.
pub fn spending(usage: &Usage) -> String {
    let tokens = count(usage.total());
    match usage.usd {
        Some(usd) => format!("{tokens} tokens, an estimated {}", dollars(usd)),
        None => format!("{tokens} tokens"),
    }
}

/// The run's spending, and what is missing from it; `None` if no agent has worked.
pub fn run_spending(state: &State) -> Option<String> {
    let by_agents = state.attempts.iter().filter(|attempt| attempt.agent.is_some()).count();
    let known = spending(&state.spent);
    let unpriced =
        state.attempts.iter().filter_map(Attempt::usage).any(|u| u.usd.is_none() && u.total() > 0);
    let known =
        known + if unpriced && state.spent.usd.is_some() { " for some of them" } else { "" };
    match status::unmetered(&state.attempts) {
        _ if by_agents == 0 => None,
        0 => Some(known),
        unknown if unknown == by_agents => Some("unknown".into()),
        unknown => Some(format!("{known}; unknown for {}", plural(unknown, "attempt"))),
    }
}

/// The items, with commas between them.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `text`, followed by `note` if there is one.
pub fn noted(text: impl Into<String>, note: &str) -> String {
    if note.is_empty() { text.into() } else { format!("{}: {note}", text.into()) }
}

/// An agent's program, or `command`. Arguments are left out: they may hold a key.
pub fn worker(agent: Option<&AgentChoice>) -> &str {
    agent.map_or("command", AgentChoice::program)
}

/// Who does an attempt, with the model if the config names one.
pub fn staffing(attempt: &Attempt) -> String {
    let model = attempt.agent.as_ref().and_then(|agent| agent.model.as_deref());
    list([worker(attempt.agent.as_ref())].into_iter().chain(model))
}

pub fn outcome(outcome: Outcome) -> &'static str {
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

/// Why an attempt runs, unless it is simply its turn.
pub fn cause(cause: Cause) -> Option<&'static str> {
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

pub fn answered(question: &Question, answer: &Answer) -> String {
    let said = match (answer.automatic, question.is_mail(), answer.yes) {
        (true, ..) => "answered automatically",
        (_, true, _) => "answered",
        (.., true) => "approved",
        _ => "rejected",
    };
    noted(said, &answer.text)
}

/// The text of a notice that is a warning.
pub fn warning(state: &State, attempt: Option<&Attempt>, notice: &Notice) -> Option<String> {
    match (notice, attempt) {
        (Notice::Warning(text), None) => Some(text.clone()),
        (Notice::Warning(text), Some(attempt)) => Some(format!("{}: {text}", attempt.unit)),
        (Notice::Silent, Some(Attempt { unit, .. })) => {
            let quiet = duration(state.step(&unit.step)?.0.limits.silence_ms as i64);
            Some(format!(
                "{unit} has been silent for {quiet}; it is left to work until its hard cap"
            ))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_keep_two_units() {
        let shown = [-5, 450, 12_900, 185_000, 7_800_000].map(duration);
        assert_eq!(shown, ["0.0s", "0.4s", "12s", "3m 05s", "2h 10m"]);
    }

    #[test]
    fn a_fraction_of_a_cent_is_not_free() {
        assert_eq!([0.0, 0.0031, 1.239].map(dollars), ["$0.00", "$0.0031", "$1.24"]);
    }
}
