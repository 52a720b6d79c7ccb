//! The steps of a file by id, each with its place for diagnostics.

use std::collections::HashMap;

use crate::config::diagnostic::{JsonPath, Problems, Severity, quoted};
use crate::config::format::StepFile;
use crate::config::spelling;
use crate::util::paths;

pub struct Entry<'a> {
    pub id: &'a str,
    pub file: &'a StepFile,
    pub path: JsonPath,
    pub enabled: bool,
}

impl Entry<'_> {
    /// A fault in a step that is switched off does not stop a run.
    pub fn severity(&self) -> Severity {
        if self.enabled { Severity::Error } else { Severity::Warning }
    }

    /// How a message names it.
    pub fn name(&self) -> String {
        format!("step {}", quoted(self.id))
    }

    /// Reports a fault in one field. `what` goes on from the step's name.
    pub fn fault(&self, problems: &mut Problems, field: &str, what: &str, fix: impl Into<String>) {
        let message = format!("{} {what}", self.name());
        problems.report(self.severity(), self.path.join(field), message, fix);
    }

    /// Like [`Self::fault`], for what is allowed but probably not meant.
    pub fn doubt(&self, problems: &mut Problems, field: &str, what: &str, fix: impl Into<String>) {
        problems.warn(self.path.join(field), format!("{} {what}", self.name()), fix);
    }
}

pub struct Roster<'a> {
    pub entries: Vec<Entry<'a>>,
    by_id: HashMap<&'a str, usize>,
}

impl<'a> Roster<'a> {
    /// Entries that hold nothing but comments are left out.
    pub fn new(pipeline: &'a [StepFile], problems: &mut Problems) -> Self {
        let mut roster = Self { entries: Vec::new(), by_id: HashMap::new() };
        let mut taken = HashMap::new();
        let blank = StepFile::default();
        for (index, file) in pipeline.iter().enumerate().filter(|(_, file)| **file != blank) {
            let path = JsonPath::of("pipeline").join(index);
            let id = file.id.as_deref().unwrap_or_default();
            if id.is_empty() {
                problems.error(path.join("id"), "a step has no `id`", "give it a short name");
            } else if let Some(why) = paths::flaw(id) {
                let message = format!("the id {} is not safe as a file name: {why}", quoted(id));
                problems.error(path.join("id"), message, "use letters, digits and dashes");
            } else if let Some(first) = taken.insert(paths::folded(id), id) {
                let like =
                    if first == id { String::new() } else { format!(" (like {})", quoted(first)) };
                let message = format!("duplicate step id {}{like}", quoted(id));
                problems.error(path.join("id"), message, "give each step an id of its own");
            }
            roster.by_id.entry(id).or_insert(roster.entries.len());
            roster.entries.push(Entry { id, file, path, enabled: file.enabled != Some(false) });
        }
        roster
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    /// The step that `id` names in `field` of `entry`; `item` is its place if the field is a list.
    pub fn refer(
        &self,
        entry: &Entry,
        (field, item): (&str, Option<usize>),
        id: &str,
        problems: &mut Problems,
    ) -> Option<usize> {
        let found = self.position(id);
        if found.is_none() && problems.has_room(entry.severity()) {
            let mut path = entry.path.join(field);
            path.0.extend(item.map(Into::into));
            let message =
                format!("`{field}` of {} names an unknown step {}", entry.name(), quoted(id));
            let others = self.ids().filter(|other| *other != entry.id);
            problems.report(
                entry.severity(),
                path,
                message,
                spelling::choose(id, others, "remove it"),
            );
        }
        found
    }

    /// The step that `id` names after a command-line flag.
    pub fn for_flag(&self, flag: &str, id: &str, problems: &mut Problems) -> Option<usize> {
        let found = self.position(id.trim());
        if found.is_none() && !self.entries.is_empty() {
            let message = format!("{flag} names an unknown step {}", quoted(id));
            problems.flag(Severity::Error, message, spelling::choose(id, self.ids(), ""));
        }
        found
    }

    fn ids(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.entries.iter().map(|entry| entry.id)
    }
}
