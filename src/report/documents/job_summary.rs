//! The run's summary on the page of a GitHub Actions job.

use std::fs::OpenOptions;
use std::io::{self, Write};

use super::markup::{code, inert, table};
use super::usage::usage_table;
use crate::engine::State;
use crate::engine::status::{self, RunStatus};
use crate::report::hints::Hints;
use crate::report::tally::Tally;
use crate::report::words;
use crate::workspace::{DiffStat, RunDir};

/// GitHub drops a summary of more than 1 MiB.
const LIMIT: usize = 1_000_000;

/// Appends it, if this is such a job.
pub fn job_summary(state: &State, run: &RunDir, changes: Option<DiffStat>) -> io::Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let facts = [
        ("Objective", Some(state.objective.to_string())),
        ("Reason", Some(status::reason(state)).filter(|reason| !reason.is_empty())),
        ("Changes", changes.map(|changes| changes.to_string())),
        ("Spent", words::run_spending(state)),
    ];
    let facts: String = (facts.into_iter())
        .filter_map(|(label, value)| Some(format!("- **{label}:** {}\n", inert(&value?, 500))))
        .collect();
    let steps = Tally::all(state).into_iter().filter(Tally::is_in_run).map(|tally| {
        let (id, status) = (tally.step.id.to_string(), tally.mark().words().to_owned());
        [id, status, tally.tries().to_string(), tally.note().to_owned()]
    });
    let summary = [
        format!(
            "## orca-flow: {}\n",
            words::noted(&state.run, RunStatus::of(state, false).words())
        ),
        facts,
        table(["Step", "Status", "Attempts:", "Note"], steps),
        usage_table(state),
        code(Hints::named(state, run).next().iter().map(|hint| &hint.command)),
    ]
    .join("\n");
    let mut file = OpenOptions::new().append(true).create(true).open(path)?;
    writeln!(file, "{}", &summary[..summary.floor_char_boundary(LIMIT)])
}
