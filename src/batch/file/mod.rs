//! Reads a batch file, which is JSON5 or has one objective on each line. All problems are reported
//! together.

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
use crate::util::error::UserError;
use crate::util::files;

const MAX_BYTES: u64 = 4 << 20;
const MAX_ENTRIES: usize = 1000;
const MAX_PROBLEMS: usize = 100;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct BatchFile {
    /// The defaults for all entries.
    pub options: Options,
    pub entries: Vec<Entry>,
}

/// The values of `--config`, `--agent` and `--enable` for a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Options {
    pub config: Option<String>,
    pub agents: Vec<String>,
    pub enable: Vec<String>,
}

impl Options {
    /// Returns these options combined with `over`, which takes priority.
    pub(crate) fn with(&self, over: &Self) -> Self {
        Self {
            config: over.config.clone().or(self.config.clone()),
            agents: [&self.agents[..], &over.agents].concat(),
            enable: [&self.enable[..], &over.enable].concat(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Subject {
    Objective(String),
    Issue(u64),
}

impl Subject {
    /// Reads `#12` alone as an issue, and any other text as an objective.
    fn of(text: &str) -> Self {
        let text = text.trim();
        let number = text.strip_prefix('#').and_then(|number| number.parse().ok());
        number.map_or_else(|| Self::Objective(text.into()), Self::Issue)
    }

    pub(crate) fn text(&self) -> String {
        match self {
            Self::Objective(text) => text.clone(),
            Self::Issue(number) => format!("#{number}"),
        }
    }

    /// Returns a digest that ignores spacing and how accents are encoded.
    pub(crate) fn digest(&self) -> String {
        let text: String = self.text().nfc().collect();
        let words: Vec<&str> = text.split_whitespace().collect();
        files::digest(words.join(" ").as_bytes()).unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub line: usize,
    pub name: Option<String>,
    pub subject: Subject,
    pub options: Options,
    /// The machine that this entry or a connected entry names.
    pub machine: Option<Machine>,
    /// The positions of the entries that this entry waits for. There is no cycle.
    pub after: Vec<usize>,
    /// A number that is the same for all entries that `after` connects.
    pub group: usize,
}

/// A value and its byte range in the file.
type Spanned<T> = (T, Range<usize>);

/// An entry before it is checked against the other entries.
#[derive(Default)]
struct Draft {
    span: Range<usize>,
    name: Option<Spanned<String>>,
    subject: Option<Subject>,
    options: Options,
    machine: Option<Spanned<Machine>>,
    after: Vec<Spanned<String>>,
    line: usize,
}

#[derive(Default)]
struct Problems(Vec<Diagnostic>);

impl Problems {
    fn has_room(&self) -> bool {
        self.0.len() < MAX_PROBLEMS
    }

    fn extend(&mut self, found: Vec<Diagnostic>) {
        self.0.extend(found);
        self.0.truncate(MAX_PROBLEMS);
    }

    fn add(&mut self, span: &Range<usize>, message: impl Into<String>, fix: impl Into<String>) {
        if self.has_room() {
            let (message, fix, span) = (message.into(), fix.into(), Some(span.clone()));
            let (severity, path) = (Severity::Error, JsonPath::default());
            self.0.push(Diagnostic { severity, message, fix, span, path });
        }
    }
}

pub(crate) fn load(path: &Path) -> Result<BatchFile, UserError> {
    parse(&files::read_text_file(path, MAX_BYTES)?, &path.display().to_string())
}

/// Parses the text of the file that is named `origin`.
fn parse(text: &str, origin: &str) -> Result<BatchFile, UserError> {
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
    if !problems.0.is_empty() {
        return Err(refusal(problems.0, &text, origin));
    }
    Ok(BatchFile { options, entries })
}

fn refusal(mut diagnostics: Vec<Diagnostic>, text: &str, origin: &str) -> UserError {
    diagnostics.sort_by_key(|found| found.span.as_ref().map(|span| span.start));
    let checked = Checked { draft: Default::default(), diagnostics };
    UserError::new(config::refusal(&checked, &without_codes(text), origin))
}

/// Replaces every word that may be a pairing code with stars, and keeps all byte offsets.
fn without_codes(text: &str) -> String {
    let is_break = |c: char| c.is_whitespace() || "\"'".contains(c);
    let shown = |piece: &str| {
        let word = piece.trim_end_matches(is_break);
        if word.is_empty() || Machine::named(word).is_ok() {
            return piece.to_owned();
        }
        "*".repeat(word.len()) + &piece[word.len()..]
    };
    text.split_inclusive(is_break).map(shown).collect()
}
