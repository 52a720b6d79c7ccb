//! The problems of a config: how they are collected, and how a terminal shows them.

use std::cell::RefCell;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::{Deserialize, Serialize};

use super::Checked;
use super::syntax::Node;
use crate::util::term;

/// More diagnostics of one severity would help nobody, and would be slow to compute.
const MAX_REPORTED: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub fix: String,
    /// In bytes; `None` when the command line is at fault.
    pub span: Option<Range<usize>>,
    /// The field concerned, which may be one that is missing.
    pub path: JsonPath,
}

/// The keys and indexes that lead from the root of a config to a value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct JsonPath(pub Vec<Key>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Key {
    Index(usize),
    Name(String),
}

impl From<usize> for Key {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl JsonPath {
    /// Returns the path of a top-level field.
    pub(crate) fn of(name: &str) -> Self {
        Self(vec![name.into()])
    }

    pub fn join(&self, key: impl Into<Key>) -> Self {
        Self(self.0.iter().cloned().chain([key.into()]).collect())
    }
}

/// Quotes the user's text for a message, shortened and without control characters.
pub(crate) fn quoted(text: &str) -> String {
    let head: String = text.chars().take(61).collect();
    let shown = head.replace(char::is_control, "\u{fffd}");
    match shown.char_indices().nth(60) {
        Some((end, _)) => format!("`{}…`", &shown[..end]),
        None => format!("`{shown}`"),
    }
}

/// The problems of one config. Every stage holds a shared reference and adds its own problems.
pub(crate) struct Problems<'a> {
    root: &'a Node,
    errors: RefCell<Vec<Diagnostic>>,
    warnings: RefCell<Vec<Diagnostic>>,
    /// Values that were reported and dropped. They are not reported again as missing.
    rejected: RefCell<Vec<JsonPath>>,
}

impl<'a> Problems<'a> {
    pub(crate) fn new(root: &'a Node) -> Self {
        Self { root, errors: vec![].into(), warnings: vec![].into(), rejected: vec![].into() }
    }

    fn list(&self, severity: Severity) -> &RefCell<Vec<Diagnostic>> {
        if severity == Severity::Error { &self.errors } else { &self.warnings }
    }

    /// Returns whether another diagnostic would be listed. Call this before computing a costly fix.
    pub(crate) fn has_room(&self, severity: Severity) -> bool {
        self.list(severity).borrow().len() < MAX_REPORTED
    }

    pub(crate) fn error(&self, path: JsonPath, message: impl Into<String>, fix: &str) {
        self.report(Severity::Error, path, message.into(), fix);
    }

    /// Reports a problem with the value at `path`.
    pub(crate) fn report(&self, severity: Severity, path: JsonPath, message: String, fix: &str) {
        if self.has_room(severity) && !self.is_rejected(&path.0) {
            let span = Some(self.span(&path));
            self.push(Diagnostic { severity, message, fix: fix.into(), span, path });
        }
    }

    /// Reports a problem with the command line.
    pub(crate) fn flag(&self, severity: Severity, message: impl Into<String>, fix: &str) {
        let (message, fix, path) = (message.into(), fix.into(), JsonPath::default());
        self.push(Diagnostic { severity, message, fix, span: None, path });
    }

    pub(crate) fn push(&self, found: Diagnostic) {
        if self.has_room(found.severity) {
            self.list(found.severity).borrow_mut().push(found);
        }
    }

    /// Suppresses further diagnostics for the value at `path`, which was dropped.
    pub(crate) fn reject(&self, path: JsonPath) {
        if self.rejected.borrow().len() < MAX_REPORTED {
            self.rejected.borrow_mut().push(path);
        }
    }

    pub(crate) fn is_rejected(&self, path: &[Key]) -> bool {
        self.rejected.borrow().iter().any(|bad| path.starts_with(&bad.0))
    }

    pub(crate) fn into_sorted(self) -> Vec<Diagnostic> {
        let mut all = [self.errors.take(), self.warnings.take()].concat();
        all.sort_by_key(|found| found.span.as_ref().map(|span| span.start));
        all
    }

    /// Returns the byte range of a value. For a missing field, returns the range of its step's id,
    /// or else of the object that lacks the field.
    fn span(&self, path: &JsonPath) -> Range<usize> {
        let mut node = self.root;
        for key in &path.0 {
            match node.child(key) {
                Some(child) => node = child,
                None => return node.member("id").map_or(node, |id| &id.value).span.clone(),
            }
        }
        node.span.clone()
    }
}

/// A longer line, as in a minified file, is not shown. Only its location is shown.
const MAX_LINE: usize = 10_000;

/// Renders one diagnostic about `text`, which is the content of the file `origin`.
pub(crate) fn render(found: &Diagnostic, text: &str, origin: &str) -> String {
    let level = if found.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(&found.message));
    if let Some(span) = &found.span {
        let at = text.floor_char_boundary(span.start);
        let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let end = text[at..].find('\n').map_or(text.len(), |length| at + length);
        let end = at + text[at..end].trim_end_matches('\r').len();
        let number = text[..start].matches('\n').count() + 1;
        group = if end - start > MAX_LINE {
            let column = text[start..at].chars().count() + 1;
            group.element(Origin::path(origin).line(number).char_column(column))
        } else {
            let marked = at - start..text.floor_char_boundary(span.end.clamp(at, end)) - start;
            let line = Snippet::source(&text[start..end]).line_start(number).path(origin);
            group.element(line.annotation(AnnotationKind::Primary.span(marked)))
        };
    }
    let group = group.element(Level::HELP.with_name("fix").message(&found.fix));
    term::plain(&Renderer::plain().render(&[group]))
}

/// Renders all diagnostics of a config, under a line that counts the errors.
pub fn refusal(checked: &Checked, text: &str, origin: &str) -> String {
    let errors = checked.diagnostics.iter().filter(|found| found.severity == Severity::Error);
    let count = match errors.count() {
        1 => "1 error".to_owned(),
        MAX_REPORTED => format!("{MAX_REPORTED} errors or more"),
        count => format!("{count} errors"),
    };
    let headline = format!("cannot run {}: {count}", term::plain(origin));
    let rendered = checked.diagnostics.iter().map(|found| render(found, text, origin));
    std::iter::once(headline).chain(rendered).collect::<Vec<_>>().join("\n\n")
}
