//! Shows a batch on the terminal and as JSON events.

use console::style;
use serde_json::{Value, json};

use super::row::{EntryOutcome, EntryStatus, Row};
use crate::batch::job::RunSummary;
use crate::engine::status::StepStatus;
use crate::report::{events, words};
use crate::util::term;
use crate::util::words::{duration, list, noted, plural};

pub(crate) struct Console {
    json: bool,
    shown: Vec<Row>,
}

impl Console {
    /// Later updates print only what differs from `rows`.
    pub(crate) fn new(json: bool, rows: Vec<Row>) -> Self {
        Self { json, shown: rows }
    }

    /// Prints a line for a person. Under `--json`, the line goes to stderr.
    pub(crate) fn line(&self, text: &str) {
        self.print(&format!("[orca-flow] {}", term::plain(text)));
    }

    fn print(&self, text: &str) {
        if self.json { errln!("{text}") } else { outln!("{text}") }
    }

    fn event(&self, name: &str, fields: Value) {
        if self.json {
            let at = chrono::Utc::now().timestamp_millis();
            let head = json!({ "version": events::VERSION, "event": name, "at": at });
            outln!("{}", events::with_fields(head, fields));
        }
    }

    pub(crate) fn update(&mut self, rows: Vec<Row>) {
        for (old, new) in self.shown.iter().zip(&rows).filter(|(old, new)| old != new) {
            self.event("entry-changed", json!(new));
            let is_between_steps = new.verdict == EntryOutcome::Running && new.note.is_empty();
            let has_new_note =
                old.note != new.note && !is_between_steps && new.status != EntryStatus::Waiting;
            if old.status != new.status || has_new_note {
                let status = noted(new.status.words(), &term::one_line(&new.note, 200));
                self.line(&format!("{}: {status}", new.label()));
            }
            let old_needs = old.run.as_ref().map_or(&[][..], |run| &run.needs);
            let needs = new.run.iter().flat_map(|run| &run.needs);
            for need in needs.filter(|need| !old_needs.contains(need)) {
                self.line(&format!("{}: {}: {}", new.label(), need.headline, need.text));
                need.commands.iter().for_each(|hint| self.detail(&hint.label, &hint.command));
            }
        }
        self.shown = rows;
    }

    /// Prints each entry with its next commands. `all_details` adds its folder and its clean-up.
    pub(crate) fn summary(&self, all_details: bool) {
        self.event("batch-ended", json!({ "entries": self.shown }));
        self.print("");
        for row in &self.shown {
            self.print(&headline(row));
            if !row.note.is_empty() {
                self.detail("Reason", &row.note);
            }
            let Some(run) = &row.run else { continue };
            if let Some(machine) = &row.environment {
                self.print(&format!("  On {machine}:"));
            }
            // The paths in a reason are relative to this folder.
            if all_details || row.environment.is_some() || row.verdict != EntryOutcome::Succeeded {
                self.detail("Folder", &run.worktree);
            }
            // These commands resume the run, or else review and apply its result.
            let next = run.next.iter().filter(|hint| all_details || hint.label != "Clean up");
            next.for_each(|hint| self.detail(&hint.label, &hint.command));
            if let Some(fetch) = &run.fetch {
                self.print(&format!("  {}", fetch.label));
                self.detail("Merge", &fetch.command);
            }
        }
        self.print("");
    }

    pub(crate) fn detail(&self, label: &str, text: &str) {
        let text = term::plain(text).replace('\n', "\n              ");
        self.print(&format!("    {:<9} {text}", term::plain(label)));
    }

    /// Returns a text such as `2 succeeded, 1 failed; 1,200 tokens`.
    pub(crate) fn totals(&self) -> String {
        let mut counts: Vec<(EntryStatus, usize)> = Vec::new();
        for row in &self.shown {
            match counts.iter_mut().find(|(status, _)| *status == row.status) {
                Some((_, count)) => *count += 1,
                None => counts.push((row.status, 1)),
            }
        }
        let counts = list(counts.iter().map(|(status, n)| format!("{n} {}", status.words())));
        let runs: Vec<&RunSummary> = self.shown.iter().flat_map(|row| &row.run).collect();
        spending(&runs).map(|spent| format!("{counts}; {spent}")).unwrap_or(counts)
    }
}

fn headline(row: &Row) -> String {
    let sign = match row.verdict {
        EntryOutcome::Succeeded => style("✓").green(),
        EntryOutcome::Failed => style("✗").red(),
        EntryOutcome::Paused => style("!").yellow(),
        EntryOutcome::Waiting | EntryOutcome::Running => style("·").dim(),
    };
    let facts = row.run.as_ref().map(|run| {
        let (passed, steps) = (run.steps_at(StepStatus::Succeeded).len(), run.steps.len());
        let took = duration(run.updated_at - run.started_at);
        let spent = spending(&[run]).map(|spent| format!(", {spent}")).unwrap_or_default();
        let steps = plural(steps, "step");
        format!(" (run {}, {passed} of {steps} in {took}{spent})", run.number)
    });
    format!("{sign} {}: {}{}", row.label(), row.status.words(), facts.unwrap_or_default())
}

fn spending(runs: &[&RunSummary]) -> Option<String> {
    let input = runs.iter().filter_map(|run| run.tokens).reduce(u64::saturating_add)?;
    let usd = runs.iter().filter_map(|run| run.usd).reduce(|a, b| a + b);
    let known = words::spending(&crate::model::Usage { input, usd, ..Default::default() });
    let is_partial = runs.iter().any(|run| run.partial);
    Some(if is_partial { format!("{known} as far as known") } else { known })
}
