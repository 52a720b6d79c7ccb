//! `USAGE.md`: one section for each run in the worktree, with the kit's table.

use std::io;
use std::path::{Path, PathBuf};

use fs_err as fs;

use super::markup::{escape_text, table};
use crate::engine::State;
use crate::engine::status::{self, RunStatus};
use crate::model::Usage;
use crate::report::step_summary::StepSummary;
use crate::util::files::write_atomic;
use crate::util::words::{count, dollars, duration, list, plural, time};

pub(crate) struct UsageFile {
    path: PathBuf,
    /// The text at the start. An agent may delete the file, with the sections of earlier runs.
    original: String,
}

impl UsageFile {
    pub(crate) fn open(folder: &Path) -> Self {
        let path = folder.join("USAGE.md");
        let original = fs::read(&path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { path, original: original.unwrap_or_else(|_| "# Token usage\n".into()) }
    }

    /// Writes the run's section. After a resume, it replaces the section that the run had.
    pub(crate) fn write(&self, state: &State, has_coordinator: bool) -> io::Result<()> {
        let heading = format!("\n## Run {} ", state.run);
        let (before, rest) = self.original.split_once(&heading).unwrap_or((&self.original, ""));
        let after = rest.find("\n## ").map_or("", |next| &rest[next..]);
        let title = format!(
            "· {} · {} · {} · {}",
            time(state.started_at),
            RunStatus::of(state, has_coordinator).words(),
            escape_text(&state.objective, 80),
            escape_text(&state.plan.source.name, 80)
        );
        let section = format!("{heading}{title}\n\n{}", usage_table(state));
        write_atomic(&self.path, format!("{}\n{section}{after}", before.trim_end()))
    }
}

pub(crate) fn usage_table(state: &State) -> String {
    let mut rows = Vec::new();
    for summary in StepSummary::all(state) {
        let has_run = !summary.attempts.is_empty();
        let took = if has_run { duration(summary.worked_ms(state.now)) } else { String::new() };
        if has_run || summary.is_carried() {
            let name = summary.step.id.as_str();
            rows.push(row(name, summary.workers(), summary.usage(), took, summary.usage_note()));
        }
    }
    let unknown = match status::unmetered(&state.attempts) {
        0 => String::new(),
        count => format!("unknown for {}", plural(count, "attempt")),
    };
    let took = duration(state.worked_ms as i64);
    rows.push(row("Total", String::new(), status::spent(state), took, unknown));
    let headings =
        ["Step", "Agent", "In:", "Out:", "Cache R:", "Cache W:", "Total:", "Duration:", "Note"];
    table(headings, rows)
}

fn row(name: &str, agent: String, usage: Option<Usage>, took: String, note: String) -> [String; 9] {
    let counts = usage.map(|u| [u.input, u.output, u.cache_read, u.cache_write, u.total()]);
    let [input, output, read, written, total] = counts.map(|c| c.map(count)).unwrap_or_default();
    let cost = usage.and_then(|usage| usage.usd).map(|usd| format!("estimated {}", dollars(usd)));
    let note = list(cost.into_iter().chain(Some(note).filter(|note| !note.is_empty())));
    [name.into(), agent, input, output, read, written, total, took, note]
}
