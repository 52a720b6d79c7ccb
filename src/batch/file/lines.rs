//! Reads a batch file that has one objective on each line.

use super::{Draft, MAX_ENTRIES, Problems, Subject};
use crate::util::markdown::{self, TYPOGRAPHIC_BULLETS};

const NESTED: &str = "this nested bullet may be an entry, or a detail of the one above";
const NESTED_FIX: &str = "unindent it for a run of its own, or drop its bullet to keep it a detail";
const AFTER_ISSUE: &str = "this is indented under an issue, which brings its own text";
const AFTER_ISSUE_FIX: &str = "unindent it for a run of its own, or begin it with `//`";

/// Returns the entries. A line that is indented under a bullet is not an entry, because a wrapped
/// line or a detail must not become a paid run.
pub(crate) fn read(text: &str, problems: &mut Problems) -> Vec<Draft> {
    let (mut drafts, mut start, mut is_commented) = (Vec::<Draft>::new(), 0, false);
    // The indent of the last bullet, and whether that bullet is an entry.
    let mut bullet: Option<(usize, bool)> = None;
    for line in text.split_inclusive('\n') {
        let span = start..start + line.trim_end().len();
        start += line.len();
        let line = console::strip_ansi_codes(line);
        let (indent, line) = (indent_of(&line), line.trim());
        let (has_bullet, objective) = (after_marker_word(line).is_some(), objective(line));
        is_commented |= line.starts_with("<!--");
        if is_commented {
            is_commented = !line.contains("-->");
        } else if let Some((_, is_entry)) = bullet.filter(|(above, _)| indent >= above + 2) {
            match drafts.last_mut().and_then(|draft| draft.subject.as_mut()) {
                _ if objective.is_none() => {}
                _ if has_bullet => problems.add(&span, NESTED, NESTED_FIX),
                _ if !is_entry => {}
                Some(Subject::Objective(text)) => text.extend(["\n", line]),
                Some(Subject::Issue(_)) => problems.add(&span, AFTER_ISSUE, AFTER_ISSUE_FIX),
                None => {}
            }
        } else if !line.is_empty() {
            bullet = if has_bullet { Some((indent, objective.is_some())) } else { None };
            if let Some(text) = objective {
                drafts.push(Draft { span, subject: Some(Subject::of(text)), ..Draft::default() });
            }
        }
        if drafts.len() > MAX_ENTRIES {
            break;
        }
    }
    drafts
}

fn indent_of(line: &str) -> usize {
    line.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { 4 } else { 1 }).sum()
}

/// Returns whether the line is a comment, a heading or a code fence. `#12` begins an entry.
pub(crate) fn is_comment(line: &str) -> bool {
    let is_number = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
    line.starts_with("//")
        || line.starts_with("```")
        || line.strip_prefix('#').is_some_and(|rest| !is_number(rest))
}

/// Returns `None` for a comment, a horizontal rule, an empty bullet or a ticked checkbox.
fn objective(line: &str) -> Option<&str> {
    // The digest of this text identifies the entry in a stored batch. So only a marker that is a
    // word of its own and the box `[ ]` are removed, although other lists accept more.
    let content = after_marker_word(line).unwrap_or(line);
    if content.split_whitespace().next().is_some_and(|word| word.eq_ignore_ascii_case("[x]")) {
        return None;
    }
    let text = content.strip_prefix("[ ]").unwrap_or(content);
    let text = text.trim_start_matches(TYPOGRAPHIC_BULLETS).trim_start();
    if !is_comment(line) && text.contains(char::is_alphanumeric) { Some(text) } else { None }
}

/// Returns the rest of the line if its first word is a list marker. This file holds no prose, so
/// `(1)` is always a marker.
fn after_marker_word(line: &str) -> Option<&str> {
    let (marker, rest) = markdown::split_marker(line)?;
    let is_word = rest.is_empty() || rest.starts_with(char::is_whitespace);
    let is_short = marker.matches(char::is_numeric).count() <= 4;
    if is_word && is_short { Some(rest.trim_start()) } else { None }
}
