//! The run's summary on the page of a GitHub Actions job.

use std::io::{self, Write};

use fs_err::OpenOptions;

use super::markup::{code, fact_list, table};
use super::usage::usage_table;
use crate::engine::State;
use crate::engine::status::{self, RunStatus};
use crate::git::DiffStat;
use crate::report::hints::Hints;
use crate::report::step_summary::StepSummary;
use crate::report::words;
use crate::util::words::noted;
use crate::workspace::RunDir;

/// GitHub drops a summary of more than 1 MiB.
const MAX_BYTES: usize = 1_000_000;

/// Does nothing outside GitHub Actions.
pub(crate) fn append_job_summary(
    state: &State,
    run: &RunDir,
    changes: Option<DiffStat>,
) -> io::Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let facts = [
        ("Objective", Some(state.objective.to_string())),
        ("Reason", Some(status::reason(state)).filter(|reason| !reason.is_empty())),
        ("Changes", changes.map(|changes| changes.to_string())),
        ("Spent", words::run_spending(state)),
    ];
    let facts = fact_list(facts.into_iter().filter_map(|(label, value)| Some((label, value?))));
    let steps = StepSummary::in_run(state).into_iter().map(|summary| {
        let (id, status) = (summary.step.id.to_string(), summary.status().words().to_owned());
        [id, status, summary.attempt_count().to_string(), summary.note().to_owned()]
    });
    let title = noted(&state.run, RunStatus::of(state, false).words());
    let text = [
        format!("## orca-flow: {title}\n"),
        facts,
        table(["Step", "Status", "Attempts:", "Note"], steps),
        usage_table(state),
        code(Hints::named(state, run).next().iter().map(|hint| &hint.command)),
    ]
    .join("\n");
    let mut file = OpenOptions::new().append(true).create(true).open(path)?;
    writeln!(file, "{}", &text[..text.floor_char_boundary(MAX_BYTES)])
}
