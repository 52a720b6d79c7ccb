//! The lines that are redrawn in a terminal: one for each worker, and one for the run's totals.

use std::collections::HashMap;

use console::style;

use crate::engine::{State, status};
use crate::model::AttemptId;
use crate::report::words;
use crate::util::term::one_line;
use crate::util::words::{duration, plural};

const SPINNER: [char; 4] = ['◐', '◓', '◑', '◒'];

pub(crate) fn lines(state: &State, activity: &HashMap<AttemptId, String>) -> Vec<String> {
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
