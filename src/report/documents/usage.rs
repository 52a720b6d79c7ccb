//! `USAGE.md`: one section for each run in the worktree, with the kit's table.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::markup::{inert, table};
use crate::engine::State;
use crate::engine::status::{self, RunStatus};
use crate::model::Usage;
use crate::report::tally::Tally;
use crate::report::words;
use crate::util::files::write_atomic;

pub struct UsageFile {
    path: PathBuf,
    /// As it was found. An agent may wipe the file, and the earlier runs' sections with it.
    found: String,
}

impl UsageFile {
    pub fn open(folder: &Path) -> Self {
        let path = folder.join("USAGE.md");
        let found = fs::read(&path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { path, found: found.unwrap_or_else(|_| "# Token usage\n".into()) }
    }

    /// Writes the run's section, in the place of the one that it had before a resume.
    pub fn write(&self, state: &State, attended: bool) -> io::Result<()> {
        let heading = format!("\n## Run {} ", state.run);
        let (before, own) = self.found.split_once(&heading).unwrap_or((&self.found, ""));
        let after = own.find("\n## ").map_or("", |next| &own[next..]);
        let title = format!(
            "· {} · {} · {} · {}",
            words::time(state.started_at),
            RunStatus::of(state, attended).words(),
            inert(&state.objective, 80),
            inert(&state.plan.source.name, 80)
        );
        let section = format!("{heading}{title}\n\n{}", usage_table(state));
        write_atomic(&self.path, format!("{}\n{section}{after}", before.trim_end()))
    }
}

pub fn usage_table(state: &State) -> String {
    let tallies = Tally::all(state);
    let shown = tallies.iter().filter(|tally| !tally.attempts.is_empty() || tally.is_carried());
    let steps = shown.map(|tally| {
        let worked = (!tally.attempts.is_empty()).then(|| tally.worked(state.now));
        row(tally.step.id.as_str(), tally.workers(), tally.usage(), worked, tally.usage_note())
    });
    let unknown = match status::unmetered(&state.attempts) {
        0 => String::new(),
        count => format!("unknown for {}", words::plural(count, "attempt")),
    };
    let worked = Some(state.worked_ms as i64);
    let total = row("Total", String::new(), status::spent(state), worked, unknown);
    let headings =
        ["Step", "Agent", "In:", "Out:", "Cache R:", "Cache W:", "Total:", "Duration:", "Note"];
    table(headings, steps.chain([total]))
}

fn row(
    name: &str,
    agent: String,
    usage: Option<Usage>,
    worked: Option<i64>,
    note: String,
) -> [String; 9] {
    let counts = usage.map(|u| [u.input, u.output, u.cache_read, u.cache_write, u.total()]);
    let [input, output, read, written, total] =
        counts.map(|c| c.map(words::count)).unwrap_or_default();
    let cost =
        usage.and_then(|usage| usage.usd).map(|usd| format!("estimated {}", words::dollars(usd)));
    let note = words::list(cost.into_iter().chain(Some(note).filter(|note| !note.is_empty())));
    let worked = worked.map(words::duration).unwrap_or_default();
    [name.into(), agent, input, output, read, written, total, worked, note]
}
