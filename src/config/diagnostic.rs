//! A problem in a config, and the list that collects them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::syntax::Node;

/// More diagnostics of one severity would help nobody, and would make a very bad file slow to
/// check.
pub(crate) const MAX_REPORTED: usize = 100;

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

impl Diagnostic {
    pub(super) fn syntax(span: Range<usize>, message: impl Into<String>, fix: &str) -> Self {
        let (message, fix, path) = (message.into(), fix.into(), JsonPath::default());
        Self { severity: Severity::Error, message, fix, span: Some(span), path }
    }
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

/// The problems of one config.
pub(crate) struct Problems<'a> {
    root: &'a Node,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    /// Values that were reported and dropped. They are not reported again as missing.
    rejected: Vec<JsonPath>,
}

impl<'a> Problems<'a> {
    pub(crate) fn new(root: &'a Node) -> Self {
        Self { root, errors: Vec::new(), warnings: Vec::new(), rejected: Vec::new() }
    }

    /// Returns whether another diagnostic would be listed. Call this before computing a costly fix.
    pub(crate) fn has_room(&self, severity: Severity) -> bool {
        let list = if severity == Severity::Error { &self.errors } else { &self.warnings };
        list.len() < MAX_REPORTED
    }

    pub(crate) fn error(
        &mut self,
        path: JsonPath,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        self.report(Severity::Error, path, message, fix);
    }

    pub(crate) fn warn(
        &mut self,
        path: JsonPath,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        self.report(Severity::Warning, path, message, fix);
    }

    /// Reports a problem with the value at `path`.
    pub(crate) fn report(
        &mut self,
        severity: Severity,
        path: JsonPath,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        if self.has_room(severity) && !self.is_rejected(&path.0) {
            let (message, fix, span) = (message.into(), fix.into(), Some(self.span(&path)));
            self.push(Diagnostic { severity, message, fix, span, path });
        }
    }

    /// Reports a problem with the command line.
    pub(crate) fn flag(
        &mut self,
        severity: Severity,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        let (message, fix, path) = (message.into(), fix.into(), JsonPath::default());
        self.push(Diagnostic { severity, message, fix, span: None, path });
    }

    pub(crate) fn push(&mut self, found: Diagnostic) {
        match found.severity {
            severity if !self.has_room(severity) => {}
            Severity::Error => self.errors.push(found),
            Severity::Warning => self.warnings.push(found),
        }
    }

    /// Suppresses further diagnostics for the value at `path`, which was dropped.
    pub(crate) fn reject(&mut self, path: JsonPath) {
        if self.rejected.len() < MAX_REPORTED {
            self.rejected.push(path);
        }
    }

    pub(crate) fn is_rejected(&self, path: &[Key]) -> bool {
        self.rejected.iter().any(|bad| path.starts_with(&bad.0))
    }

    pub(crate) fn into_sorted(mut self) -> Vec<Diagnostic> {
        self.errors.append(&mut self.warnings);
        self.errors.sort_by_key(|found| found.span.as_ref().map(|span| span.start));
        self.errors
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
