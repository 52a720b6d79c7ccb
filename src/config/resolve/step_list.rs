//! The steps of a file, with lookup by id and the JSON path of each step for diagnostics.

use std::collections::HashMap;

use crate::config::diagnostic::{JsonPath, Problems, Severity, quoted};
use crate::config::format::StepFile;
use crate::config::spelling;
use crate::util::paths;

pub(crate) struct ListedStep<'a> {
    pub id: &'a str,
    pub file: &'a StepFile,
    pub path: JsonPath,
    pub enabled: bool,
    pub problems: &'a Problems<'a>,
}

impl ListedStep<'_> {
    /// Returns the severity of a fault here. A fault in a disabled step does not stop a run.
    pub(crate) fn severity(&self) -> Severity {
        if self.enabled { Severity::Error } else { Severity::Warning }
    }

    pub(crate) fn name(&self) -> String {
        format!("step {}", quoted(self.id))
    }

    /// Reports a fault in one field. `what` continues a sentence that starts with the step's name.
    pub(crate) fn fault(&self, field: &str, what: &str, fix: &str) {
        let message = format!("{} {what}", self.name());
        self.problems.report(self.severity(), self.path.join(field), message, fix);
    }

    /// Like [`Self::fault`], for a value that is allowed but probably not meant.
    pub(crate) fn warn(&self, field: &str, what: &str, fix: &str) {
        let message = format!("{} {what}", self.name());
        self.problems.report(Severity::Warning, self.path.join(field), message, fix);
    }
}

/// A step id in a field of another step.
#[derive(Clone, Copy)]
pub(crate) struct Reference<'a> {
    pub field: &'a str,
    /// The index of the id, if the field is a list.
    pub index: Option<usize>,
    pub id: &'a str,
}

impl Reference<'_> {
    /// Reports a fault in this reference of `entry`. `what` continues "FIELD of STEP names".
    pub(crate) fn report(self, entry: &ListedStep, severity: Severity, what: &str, fix: &str) {
        let mut path = entry.path.join(self.field);
        path.0.extend(self.index.map(Into::into));
        let message = format!("`{}` of {} names {what}", self.field, entry.name());
        entry.problems.report(severity, path, message, fix);
    }
}

pub(crate) struct StepList<'a> {
    pub entries: Vec<ListedStep<'a>>,
    by_id: HashMap<&'a str, usize>,
    pub problems: &'a Problems<'a>,
}

impl<'a> StepList<'a> {
    /// Entries that hold nothing but comments are left out.
    pub(crate) fn new(pipeline: &'a [StepFile], problems: &'a Problems) -> Self {
        let mut list = Self { entries: Vec::new(), by_id: HashMap::new(), problems };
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
                let mut message = format!("duplicate step id {}", quoted(id));
                if first != id {
                    message += &format!(" (like {})", quoted(first));
                }
                problems.error(path.join("id"), message, "give each step an id of its own");
            }
            list.by_id.entry(id).or_insert(list.entries.len());
            let enabled = file.enabled != Some(false);
            list.entries.push(ListedStep { id, file, path, enabled, problems });
        }
        list
    }

    pub(crate) fn position(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    /// Returns the position of the step that `entry` refers to, or reports an unknown step.
    pub(crate) fn find(&self, entry: &ListedStep, reference: Reference) -> Option<usize> {
        let (id, severity) = (reference.id, entry.severity());
        let found = self.position(id);
        if found.is_none() && self.problems.has_room(severity) {
            let fix = spelling::choose(id, self.ids().filter(|id| *id != entry.id), "remove it");
            reference.report(entry, severity, &format!("an unknown step {}", quoted(id)), &fix);
        }
        found
    }

    /// Returns the position of the step that a command-line flag names, or reports an unknown step.
    pub(crate) fn for_flag(&self, flag: &str, id: &str) -> Option<usize> {
        let found = self.position(id.trim());
        if found.is_none() && !self.entries.is_empty() {
            let message = format!("{flag} names an unknown step {}", quoted(id));
            self.problems.flag(Severity::Error, message, &spelling::choose(id, self.ids(), ""));
        }
        found
    }

    fn ids(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.entries.iter().map(|entry| entry.id)
    }
}
