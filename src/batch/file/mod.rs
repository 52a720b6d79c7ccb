//! A batch file: JSON5, or one objective a line. Every problem is found in one pass.

mod json5;
mod lines;
mod links;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use crate::batch::remote::Machine;
use crate::config::{self, Checked, Diagnostic, JsonPath, Severity};
use crate::util::files;

const MAX_BYTES: u64 = 4 << 20;
const MAX_ENTRIES: usize = 1000;
const MAX_PROBLEMS: usize = 100;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {origin}: {cause}")]
    Unreadable { origin: String, cause: std::io::Error },
    #[error("{0}")]
    Invalid(String),
}

#[derive(Debug, Default, PartialEq)]
pub struct BatchFile {
    /// What holds for every entry that does not say otherwise.
    pub options: Options,
    pub entries: Vec<Entry>,
}

/// What `--config`, `--agent` and `--enable` say of a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub config: Option<String>,
    pub agents: Vec<String>,
    pub enable: Vec<String>,
}

impl Options {
    /// These, with the more particular `over` laid on top.
    pub fn with(&self, over: &Self) -> Self {
        Self {
            config: over.config.clone().or(self.config.clone()),
            agents: [&self.agents[..], &over.agents].concat(),
            enable: [&self.enable[..], &over.enable].concat(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Objective(String),
    Issue(u64),
}

impl Subject {
    /// `#12` alone is an issue.
    fn of(text: &str) -> Self {
        let text = text.trim();
        let number = text.strip_prefix('#').and_then(|number| number.parse().ok());
        number.map_or_else(|| Self::Objective(text.into()), Self::Issue)
    }

    pub fn text(&self) -> String {
        match self {
            Self::Objective(text) => text.clone(),
            Self::Issue(number) => format!("#{number}"),
        }
    }

    /// The same however an editor spaces it or composes its accents.
    pub fn digest(&self) -> String {
        let text: String = self.text().nfc().collect();
        let words: Vec<&str> = text.split_whitespace().collect();
        files::digest(words.join(" ").as_bytes()).unwrap_or_default()
    }
}

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub line: usize,
    pub name: Option<String>,
    pub subject: Subject,
    pub options: Options,
    /// Its own, or that of another entry of its campaign.
    pub machine: Option<Machine>,
    /// The places of the entries that it waits for. There is no cycle.
    pub after: Vec<usize>,
    /// The same for all entries that `after` connects.
    pub campaign: usize,
}

/// A value and its place in the text.
type Placed<T> = (T, Range<usize>);

/// An entry as it was typed.
#[derive(Default)]
struct Draft {
    span: Range<usize>,
    name: Option<Placed<String>>,
    subject: Option<Subject>,
    options: Options,
    machine: Option<Placed<Machine>>,
    after: Vec<Placed<String>>,
}

#[derive(Default)]
struct Problems(Vec<Diagnostic>);

impl Problems {
    fn has_room(&self) -> bool {
        self.0.len() < MAX_PROBLEMS
    }

    fn add(&mut self, span: &Range<usize>, message: impl Into<String>, fix: impl Into<String>) {
        if self.has_room() {
            let (message, fix, span) = (message.into(), fix.into(), Some(span.clone()));
            let (severity, path) = (Severity::Error, JsonPath::default());
            self.0.push(Diagnostic { severity, message, fix, span, path });
        }
    }
}

pub fn load(path: &Path) -> Result<BatchFile, Error> {
    let origin = path.display().to_string();
    match files::read_text_file(path, MAX_BYTES) {
        Ok(text) => parse(&text, &origin),
        Err(cause) => Err(Error::Unreadable { origin, cause }),
    }
}

/// `origin` is the file's name.
pub fn parse(text: &str, origin: &str) -> Result<BatchFile, Error> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut problems = Problems::default();
    let (options, drafts) = match json5::tree(&text, origin) {
        Some(Ok(root)) => json5::read(&root, &mut problems),
        Some(Err(problem)) => return Err(refusal(vec![problem], &text, origin)),
        None => (Options::default(), lines::read(&text, &mut problems)),
    };
    if let Some(over) = drafts.get(MAX_ENTRIES) {
        let message = format!("this entry is past the limit of {MAX_ENTRIES}");
        problems.add(&over.span, message, "split the file");
        return Err(refusal(problems.0, &text, origin));
    }
    if drafts.is_empty() && problems.0.is_empty() {
        problems.add(&(0..0), "the file has no entry", "write one objective a line");
    }
    let entries = links::resolve(drafts, &text, &mut problems);
    match problems.0.is_empty() {
        true => Ok(BatchFile { options, entries }),
        false => Err(refusal(problems.0, &text, origin)),
    }
}

fn refusal(mut diagnostics: Vec<Diagnostic>, text: &str, origin: &str) -> Error {
    diagnostics.sort_by_key(|found| found.span.as_ref().map(|span| span.start));
    let checked = Checked { draft: Default::default(), diagnostics };
    Error::Invalid(config::refusal(&checked, &without_codes(text), origin))
}

/// The text with stars for every word that may be a pairing code. Places stay the same.
fn without_codes(text: &str) -> String {
    let is_break = |c: char| c.is_whitespace() || "\"'".contains(c);
    let shown = |piece: &str| {
        let word = piece.trim_end_matches(is_break);
        match word.is_empty() || Machine::named(word).is_ok() {
            true => piece.to_owned(),
            false => "*".repeat(word.len()) + &piece[word.len()..],
        }
    };
    text.split_inclusive(is_break).map(shown).collect()
}
