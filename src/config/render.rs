//! Renders diagnostics for a terminal, each with its location, its source line and its fix.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::Checked;
use super::diagnostic::{Diagnostic, MAX_REPORTED, Severity};
use crate::util::term;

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
